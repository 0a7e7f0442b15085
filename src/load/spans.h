/* Makes stacks of a profiler's spans: the stack of a thread at some time is the functions,
 * operators and ranges that were open on it then. */
#ifndef WHYWAIT_LOAD_SPANS_H
#define WHYWAIT_LOAD_SPANS_H

#include "load/span_sort.h"
#include "trace/trace.h"

/* What PyTorch's profiler, and libraries that mark it with NVTX, call a collection. */
#define PYTHON_GC_NAME "Python GC"

/* What a span stands for. */
struct span_label {
    struct frame frame; /* its `outer` is 0, or the stack that the profiler saved for an operator */
    uint32_t state;     /* enum host_state, while it is the innermost */
    uint32_t flags;     /* enum sample_flag, for all that runs inside it */
};

typedef VEC(struct span) thread_spans;

/* All zero is empty. */
struct spans {
    VEC(thread_spans) threads;
    VEC(struct span_label) labels; /* each distinct one once, so that a span stays small */
    struct map label_index;
    struct map label_of_range; /* by its name */
};

uint32_t spans_label(struct spans *spans, struct span_label label);
/* What a thread does while an operator or a range of this name is its innermost. */
enum host_state spans_state_in(const char *name);
void spans_add(struct spans *spans, uint16_t thread, struct span span);
/* Adds a span for an NVTX range or an annotation. */
void spans_add_range(struct spans *spans, struct trace *t, struct range range, uint32_t serial);

/* Sorts the spans, and gives a stack to each call that has none. The calls must be in order of
 * their starts. */
void spans_give_stacks(struct spans *spans, struct trace *t);
/* Removes all spans, and keeps the labels. */
void spans_clear(struct spans *spans);
/* Leaves it empty. */
void spans_free(struct spans *spans);

/* A walk through the sorted spans of one thread, forwards in time. */
struct sweep {
    const struct spans *spans;
    const struct span *pending; /* the next to open is last */
    uint32_t pending_count;
    VEC(struct open_span) open; /* outermost first */
};

struct sweep sweep_new(const struct spans *spans, uint16_t thread);
void sweep_free(struct sweep *sweep);

/* Closes the spans that have ended by this time, and opens those that cover it. */
void sweep_advance(struct sweep *sweep, int64_t ns);
/* When a span next opens or closes, or INT64_MAX. */
int64_t sweep_next_change(const struct sweep *sweep);

/* The label of the innermost open span, or NULL. */
const struct span_label *sweep_innermost(const struct sweep *sweep);
/* The sample flags of all open spans. */
uint8_t sweep_flags(const struct sweep *sweep);
/* Makes the frames that the open spans still lack, and returns the innermost, or 0. */
uint32_t sweep_stack(struct sweep *sweep, struct trace *t);

#endif
