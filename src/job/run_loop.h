/* Finds the main loop of a run in slices, before any of them is diagnosed. */
#ifndef WHYWAIT_JOB_RUN_LOOP_H
#define WHYWAIT_JOB_RUN_LOOP_H

#include "diagnose/options.h"
#include "load/slices.h"

struct run_loop find_run_loop(struct slices *all, const struct diagnose_options *options);

/* Warm-up is told by the median step, of which a preview gives only an estimate. This takes the
 * run's own, and returns whether the steady state then begins noticeably elsewhere, or there is no
 * loop after all. */
bool revise_warm_up(struct run_loop *loop, int64_t median_ns, int64_t span_ns);

#endif
