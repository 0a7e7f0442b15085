/* Replays a run with a chosen set of fixes, and remembers the result for each set. */
#ifndef WHYWAIT_DIAGNOSE_REPLAYS_H
#define WHYWAIT_DIAGNOSE_REPLAYS_H

#include "diagnose/diagnosis.h"

/* A set of fixes is an array of enum replay_edit, by group. These fill one. */
void choose_no_fixes(const struct diagnosis *d, uint8_t *edits);
/* All that have a known remedy. */
void choose_all_fixes(const struct diagnosis *d, uint8_t *edits);
/* Of those, the ones that are about calls, and not about the time between them. */
void choose_call_fixes(const struct diagnosis *d, uint8_t *edits);
/* A group's fix, with the others that make one problem with it. */
void choose_problem(const struct diagnosis *d, uint32_t group, uint8_t *edits);

/* The run as recorded, but for those fixes. */
struct scenario scenario_of(const struct diagnosis *d, const uint8_t *edits);

/* Whether any group has a fix that a replay can try. */
bool has_fix(const struct diagnosis *d);

/* Sets the model's bare_end_ns, from which the budget takes its overhead. */
void replay_without_profiler(struct diagnosis *d);

/* The length of the run as it was recorded. */
int64_t replayed_unchanged_ns(struct diagnosis *d);
/* The length of the run with those fixes, and without the recorder's own cost. */
int64_t replayed_ns(struct diagnosis *d, const uint8_t *edits);
/* Allocated, by wait_info: how long each call waits with those fixes, or would without its own. */
int64_t *replayed_waits_ns(struct diagnosis *d, const uint8_t *edits);

/* A host whose waits are gone runs ahead of the GPU, and is ahead when it comes to a cut. So a
 * slice makes their fixes in the margin before it too, though what they win there is left out. */
void fix_lead_in(struct diagnosis *d);

#endif
