/* Puts the survey's recurrences in the terms of the slices: their frames, and the run's time. */
#include "load/wwt/outline.h"

#include <stdlib.h>

static struct recurrence in_run(struct recurrence seen, int64_t start_ns)
{
    return (struct recurrence){run_time_ns(start_ns, seen.first_ns),
                               run_time_ns(start_ns, seen.last_ns), seen.count};
}

static void add_statement(struct outline *outline, const struct recording *r,
                          const struct raw_recurrence *raw, struct recurrence seen)
{
    const char *name = trace_text(r->trace, recording_name(r, raw->name));
    uint32_t frame = map_get_or(&r->frame_of_stack, raw->stack, 0);

    outline_add_calls(outline, frame, name, seen);
}

struct outline outline_of(const struct survey *s, const struct recording *r, int64_t start_ns)
{
    struct outline outline = {
        .has_collectives = s->has_collectives,
        .has_samples = s->has_samples,
        .first_thread = s->first_thread,
    };

    for (uint32_t i = 0; i < s->statements.list.count; i++) {
        const struct raw_recurrence *raw = &s->statements.list.at[i];

        add_statement(&outline, r, raw, in_run(raw->seen, start_ns));
    }

    for (uint32_t i = 0; i < s->ranges.list.count; i++) {
        const struct raw_recurrence *raw = &s->ranges.list.at[i];
        struct range_recurrence range = {recording_name(r, raw->name), in_run(raw->seen, start_ns)};

        VEC_PUSH(&outline.ranges, range);
    }
    return outline;
}
