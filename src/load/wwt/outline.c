/* Several of the file's stacks and names may become one, so their sightings are joined. */
#include "load/wwt/outline.h"

#include <stdlib.h>

/* A run in slices may be far longer than one trace: about nine years. */
#define MAX_SLICED_RUN_NS (UINT64_C(1) << 58)

int64_t run_time_ns(int64_t start_ns, int64_t ns)
{
    if (ns < start_ns)
        return 0;

    /* Unsigned, since the difference of two arbitrary times may not fit an int64_t. */
    return (int64_t)min_unsigned((uint64_t)ns - (uint64_t)start_ns, MAX_SLICED_RUN_NS);
}

static struct sighting in_run(struct sighting seen, int64_t start_ns)
{
    return (struct sighting){run_time_ns(start_ns, seen.first_ns),
                             run_time_ns(start_ns, seen.last_ns), seen.count};
}

static void add_statement(struct outline *outline, const struct recording *r,
                          const struct raw_sighting *raw, struct sighting seen)
{
    const char *name = trace_text(r->trace, recording_name(r, raw->name));
    uint32_t frame = map_get_or(&r->frame_of_stack, raw->stack, 0);
    uint64_t key = sighting_key(frame, name, api_stem(name));

    if (map_get(&outline->statement_of, key) == NONE)
        map_set(&outline->statement_of, key, VEC_PUSH(&outline->statements, (struct sighting){0}));
    sighting_add(&outline->statements.at[map_get(&outline->statement_of, key)], seen);

    if (api_find(name)->kind == API_PROFILER_START)
        sighting_add(&outline->profiler_starts, seen);
    outline->calls += seen.count;
    outline->run_ns = max64(outline->run_ns, seen.last_ns);
}

struct outline outline_of(const struct survey *s, const struct recording *r, int64_t start_ns)
{
    struct outline outline = {.has_collectives = s->has_collectives};

    for (uint32_t i = 0; i < s->statements.list.count; i++) {
        const struct raw_sighting *raw = &s->statements.list.at[i];

        add_statement(&outline, r, raw, in_run(raw->seen, start_ns));
    }

    for (uint32_t i = 0; i < s->ranges.list.count; i++) {
        const struct raw_sighting *raw = &s->ranges.list.at[i];
        struct range_sighting range = {recording_name(r, raw->name), in_run(raw->seen, start_ns)};

        VEC_PUSH(&outline.ranges, range);
    }
    return outline;
}

void outline_free(struct outline *outline)
{
    free(outline->statements.at);
    map_free(&outline->statement_of);
    free(outline->ranges.at);
}
