/* What all sources of slices have in common. */
#include "load/slices.h"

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

uint32_t slice_at(const struct slices *all, int64_t ns)
{
    uint32_t index = 0;

    while (index + 1 < all->cuts.count &&
           run_time_ns(all->start_ns, all->cuts.at[index].own.end_ns) <= ns)
        index++;
    return index;
}

struct trace *slices_preview(struct slices *all, uint32_t first, uint32_t last)
{
    struct slice_cut cut = all->cuts.at[last];

    cut.own.start_ns = all->cuts.at[first].own.start_ns;
    cut.seen.start_ns = all->cuts.at[first].seen.start_ns;
    for (uint32_t i = first; i < last; i++)
        cut.thinning = (uint32_t)max64(cut.thinning, all->cuts.at[i].thinning);
    return all->preview(all, &cut);
}

void slice_place(const struct slices *all, const struct slice_cut *cut, int64_t start_ns,
                 struct trace *t)
{
    t->slice = (struct trace_slice){
        .outline = &all->outline,
        .has_before = cut->own.start_ns != INT64_MIN,
        .has_after = !is_last_cut(cut),
        .offset_ns = run_time_ns(all->start_ns, start_ns),
        .own_start_ns = min64(t->end_ns, run_time_ns(start_ns, cut->own.start_ns)),
        .own_end_ns = min64(t->end_ns, run_time_ns(start_ns, cut->own.end_ns)),
    };
    if (t->slice.has_before)
        t->evidence &= ~(unsigned)SHOWS_START;
}

void raw_recurrences_add(struct raw_recurrences *all, uint32_t name, uint32_t stack, int64_t ns)
{
    uint32_t index = map_get(&all->index, key_pair(name, stack));

    if (index == NONE) {
        index = VEC_PUSH(&all->list, (struct raw_recurrence){.name = name, .stack = stack});
        map_set(&all->index, key_pair(name, stack), index);
    }
    recurrence_add(&all->list.at[index].seen, (struct recurrence){ns, ns, 1});
}

void raw_recurrences_free(struct raw_recurrences *all)
{
    free(all->list.at);
    map_free(&all->index);
}

void outline_add_calls(struct outline *outline, uint32_t frame, const char *name,
                       struct recurrence seen)
{
    struct call_recurrence calls = {frame, hash_bytes(0, name, api_stem(name)), seen};

    VEC_PUSH(&outline->statements, calls);
    outline->calls += seen.count;

    enum api_kind kind = api_find(name)->kind;
    if (kind == API_PROFILER_START)
        recurrence_add(&outline->profiler_starts, seen);
    if (is_submission(kind))
        recurrence_add(&outline->submissions, seen);
}

void outline_free(struct outline *outline)
{
    free(outline->statements.at);
    free(outline->ranges.at);
}
