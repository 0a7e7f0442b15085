/* Makes stacks of a profiler's spans: a call's stack is the functions and operators that were
 * running on its thread at the time. */
#ifndef WHYWAIT_LOAD_SPANS_H
#define WHYWAIT_LOAD_SPANS_H

#include "load/span_sort.h"
#include "trace/trace.h"

/* All zero is empty. */
struct spans {
    VEC(struct thread_spans) threads;
    VEC(struct frame) labels; /* each distinct frame once, so that a span stays small */
    struct map label_index;
};

/* The label of a span that stands for this frame. `frame.outer` is 0, or the stack that the
 * profiler saved for an operator. */
uint32_t spans_label(struct spans *spans, struct frame frame);
void spans_add(struct spans *spans, uint16_t thread, struct span span);

/* Gives a stack to each call that has none. The calls must be in order of their starts. */
void spans_give_stacks(struct spans *spans, struct trace *t);
/* Leaves it empty. */
void spans_free(struct spans *spans);

#endif
