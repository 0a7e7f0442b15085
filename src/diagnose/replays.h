/* Replays a run with a chosen set of fixes, and remembers the result for each set. */
#ifndef WHYWAIT_DIAGNOSE_REPLAYS_H
#define WHYWAIT_DIAGNOSE_REPLAYS_H

#include "diagnose/diagnosis.h"

/* A set of fixes is an array of enum replay_edit, by group. These fill one. */
void choose_no_fixes(const struct diagnosis *d, uint8_t *edits);
void choose_all_fixes(const struct diagnosis *d, uint8_t *edits);

/* Whether any group has a fix that a replay can try. */
bool has_fix(const struct diagnosis *d);

/* The length of the run with those fixes, and without the recorder's own cost. */
int64_t replayed_ns(struct diagnosis *d, const uint8_t *edits);
/* Allocated, by wait_info: how long each call waits with those fixes, or would without its own. */
int64_t *replayed_waits_ns(struct diagnosis *d, const uint8_t *edits);

#endif
