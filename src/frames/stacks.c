/* Walks and compares stacks. */
#include "frames/stacks.h"

#include <string.h>

uint32_t stack_depth(const struct trace *t, uint32_t stack)
{
    uint32_t depth = 0;

    for (uint32_t frame = stack; frame; frame = frame_at(t, frame)->outer)
        depth++;
    return depth;
}

const char *unqualified_name(const char *function)
{
    const char *colon = strrchr(function, ':');

    return colon ? colon + 1 : function;
}

bool passes_through(struct stack_part part, const char *const *names)
{
    for (uint32_t frame = part.inner; frame != part.outer; frame = frame_at(part.t, frame)->outer)
        if (contains_any(frame_function(part.t, frame), names))
            return true;
    return false;
}

bool same_line(const struct frame *a, const struct frame *b)
{
    if (a->function != b->function || a->file != b->file || a->line != b->line)
        return false;
    return a->line || a->offset == b->offset;
}

static uint32_t skip_frames(const struct trace *t, uint32_t frame, int64_t count)
{
    for (; count > 0; count--)
        frame = frame_at(t, frame)->outer;
    return frame;
}

struct fork stacks_fork(const struct trace *t, uint32_t a, uint32_t b)
{
    int64_t surplus = (int64_t)stack_depth(t, a) - stack_depth(t, b);
    struct fork fork = {0};

    a = skip_frames(t, a, surplus);
    b = skip_frames(t, b, -surplus);

    while (a != b) {
        const struct frame *left = frame_at(t, a);
        const struct frame *right = frame_at(t, b);

        if (!same_line(left, right))
            fork = (struct fork){a, b, .in_one_function = left->function == right->function};
        a = left->outer;
        b = right->outer;
    }
    return fork;
}
