/* The recorder sees at every sample that a native thread runs, but where only at the kernel's
 * ticks, which may be 10 ms apart. */
#ifndef WHYWAIT_LOAD_WWT_SAMPLES_H
#define WHYWAIT_LOAD_WWT_SAMPLES_H

#include "trace/trace.h"

/* Lets the stack of each tick stand for the samples around it. The trace must be finished.
 * `stack_of_kind` has what other slices of the run can lend, and gets what this trace can. */
void spread_sampled_stacks(struct trace *t, struct map *stack_of_kind);

#endif
