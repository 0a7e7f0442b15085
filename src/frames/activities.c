/* What a stack shows its thread to be doing. Each frame is looked at once. */
#include "frames/activities.h"

#include <stdlib.h>

#include "frames/frameworks/pytorch.h"

static struct activity activity_of_frame(const struct sites *s, uint32_t frame)
{
    const struct trace *t = s->t;
    const struct frame *f = frame_at(t, frame);
    struct site *known = &s->by_stack[s->by_stack[frame].namesake];

    if (!known->knows_own_activity) {
        known->own_activity = library_activity(trace_text(t, f->module), frame_function(t, frame),
                                               trace_text(t, f->file), &known->library_of_activity);
        known->knows_own_activity = true;
    }

    /* A benchmark that the user runs tunes nothing. */
    if (known->own_activity == ACTIVITY_COMPILE && runs_benchmark(t, frame) && f->outer &&
        frame_is_users(s, f->outer))
        return (struct activity){.is_resolved = true, .is_in_benchmark = true};

    struct activity activity = {
        .is_resolved = true,
        .kind = known->own_activity,
        .library = known->library_of_activity,
    };

    if (activity.kind != ACTIVITY_NONE)
        activity.frame = frame;
    return activity;
}

void resolve_activity(const struct sites *s, uint32_t stack)
{
    VEC(uint32_t) unresolved = {0};
    uint32_t frame = stack;

    for (; frame && !s->by_stack[frame].activity.is_resolved; frame = frame_at(s->t, frame)->outer)
        VEC_PUSH(&unresolved, frame);

    struct activity activity = s->by_stack[frame].activity;

    while (unresolved.count) {
        bool is_in_benchmark = activity.is_in_benchmark;

        frame = unresolved.at[--unresolved.count];
        if (activity.kind == ACTIVITY_NONE)
            activity = activity_of_frame(s, frame);
        activity.is_in_benchmark |= is_in_benchmark;
        s->by_stack[frame].activity = activity;
    }

    free(unresolved.at);
}

bool is_in_tensor_framework(const struct sites *s, uint32_t stack)
{
    const struct site *site = site_of(s, stack);

    return (site->library && site->library->dispatches) ||
           (site->innermost && site->innermost->dispatches);
}
