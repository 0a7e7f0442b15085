/* A slice may lie wholly in a counted stretch. It is therefore handed the kernels that were timed
 * last before it, to estimate its own from as a whole trace would; see model/run_times.h. */
#ifndef WHYWAIT_LOAD_WWT_TIMED_RUNS_H
#define WHYWAIT_LOAD_WWT_TIMED_RUNS_H

#include "load/wwt/record_roles.h"
#include "load/wwt/recording.h"

/* Allocated: of `before` and of the launches in `r` that start within `time`, the LATEST_RUNS of
 * each stack and shape. All ids are the file's, and the calls of `r` are sorted. */
timed_runs timed_runs_after(const timed_runs *before, const struct recording *r,
                            struct extent time);

#endif
