/* What recording added to the program's calls. */
#ifndef WHYWAIT_LOAD_WWT_OWN_COST_H
#define WHYWAIT_LOAD_WWT_OWN_COST_H

#include "load/wwt/recording.h"

/* Sets `recording_ns` and `counting_ns` of the recording's trace, which is finished. */
void find_own_cost(const struct recording *r);

/* What the calls of one trace, or of several slices, tell of that cost. */
struct cost_tally;

/* `r` has the records of costs. */
struct cost_tally *cost_tally_new(const struct recording *r);
void cost_tally_add(struct cost_tally *tally, const struct trace *t);
/* Frees it. */
struct own_cost cost_tally_finish(struct cost_tally *tally);

#endif
