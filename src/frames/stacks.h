/* Compares two stacks. */
#ifndef WHYWAIT_FRAMES_STACKS_H
#define WHYWAIT_FRAMES_STACKS_H

#include "trace/trace.h"

/* The outermost frames in which they differ; 0 where a stack has ended before that. */
struct fork {
    uint32_t a, b;
    bool in_one_function;
};

static inline uint32_t stack_depth(const struct trace *t, uint32_t frame)
{
    uint32_t depth = 0;
    for (; frame; frame = t->frames.at[frame].outer)
        depth++;
    return depth;
}

static inline bool same_line(const struct frame *a, const struct frame *b)
{
    return a->function == b->function && a->file == b->file && a->line == b->line &&
           (a->line || a->offset == b->offset);
}

/* Frames are compared by line, since a compiler may copy one call to several addresses. */
static inline struct fork stacks_fork(const struct trace *t, uint32_t a, uint32_t b)
{
    const struct frame *frames = t->frames.at;
    struct fork fork = {0};
    uint32_t a_depth = stack_depth(t, a), b_depth = stack_depth(t, b);
    for (; a_depth > b_depth; a_depth--)
        a = frames[a].outer;
    for (; b_depth > a_depth; b_depth--)
        b = frames[b].outer;
    for (; a != b; a = frames[a].outer, b = frames[b].outer)
        if (!same_line(&frames[a], &frames[b]))
            fork = (struct fork){a, b, frames[a].function == frames[b].function};
    return fork;
}

#endif
