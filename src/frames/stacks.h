/* Walks and compares stacks. A stack is its innermost frame, and each frame links to its caller. */
#ifndef WHYWAIT_FRAMES_STACKS_H
#define WHYWAIT_FRAMES_STACKS_H

#include "base/text.h"
#include "trace/trace.h"

static inline const struct frame *frame_at(const struct trace *t, uint32_t frame)
{
    return &t->frames.at[frame];
}

static inline const char *frame_function(const struct trace *t, uint32_t frame)
{
    return trace_text(t, t->frames.at[frame].function);
}

uint32_t stack_depth(const struct trace *t, uint32_t stack);

/* "solve" for "ns::Solver::solve". */
const char *unqualified_name(const char *function);

/* The frames from `inner` outwards, up to but without `outer`, which is 0 for all of them. */
struct stack_part {
    const struct trace *t;
    uint32_t inner, outer;
};

/* Whether the name of some frame's function holds one of `names`. */
bool passes_through(struct stack_part part, const char *const *names);

/* Frames are compared by line, since a compiler may copy one call to several addresses. */
bool same_line(const struct frame *a, const struct frame *b);

/* Where two stacks part: the outermost frames in which they differ. Both are 0 if one stack is the
 * other, or the outer end of it. */
struct fork {
    uint32_t a, b;
    bool in_one_function;
};

struct fork stacks_fork(const struct trace *t, uint32_t a, uint32_t b);

#endif
