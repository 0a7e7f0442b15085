/* Finds the main loop of a run in slices, before any of them is diagnosed. */
#ifndef WHYWAIT_JOB_RUN_LOOP_H
#define WHYWAIT_JOB_RUN_LOOP_H

#include "diagnose/options.h"
#include "load/slices.h"

struct run_loop find_run_loop(struct slices *all, const struct diagnose_options *options);

#endif
