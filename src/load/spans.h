/* Makes stacks of a profiler's spans: a call's stack is the functions and operators that were
 * running on its thread at the time. */
#ifndef WHYWAIT_LOAD_SPANS_H
#define WHYWAIT_LOAD_SPANS_H

#include "trace/trace.h"

struct span {
    int64_t start_ns, end_ns;
    uint32_t label;  /* from spans_label() */
    uint32_t serial; /* of two with equal times, the outer has the lower */
};

/* All zero is empty. */
struct spans {
    VEC(struct lane) lanes; /* by thread */
    VEC(struct frame) labels;
    struct map label_index;
};

/* `frame.outer` is 0, or the stack that the profiler saved for an operator. */
uint32_t spans_label(struct spans *spans, struct frame frame);
void spans_add(struct spans *spans, uint16_t thread, struct span span);
/* Gives a stack to each call that has none. The calls must be in order of their starts. */
void spans_give_stacks(struct spans *spans, struct trace *t);
void spans_free(struct spans *spans);

#endif
