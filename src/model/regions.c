/* Finds the marked parts of a run. */
#include "model/regions.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "wire/trace_format.h"

/* Beside RANGE_NO_WAIT, the name that include/whywait.h and the Fortran module give a range. */
#define MAY_WAIT "whywait:may-wait"

static void select_named_ranges(const struct trace *t, const char *name, spans *selected)
{
    for (uint32_t i = 0; i < t->ranges.count; i++) {
        const struct range *range = &t->ranges.at[i];

        if (strcmp(trace_text(t, range->name), name) == 0)
            VEC_PUSH(selected, (struct span){range->start_ns, range->end_ns});
    }
}

static void select_profiled_parts(const struct trace *t, spans *selected)
{
    struct span *open = NULL;

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        enum api_kind kind = call_kind(t, call);

        if (kind == API_PROFILER_START && !open) {
            VEC_PUSH(selected, (struct span){call->end_ns, t->end_ns});
            open = &selected->at[selected->count - 1];
        } else if (kind == API_PROFILER_STOP && open) {
            open->end_ns = call->start_ns;
            open = NULL;
        }
    }
}

/* The start or the end of a no-wait or may-wait range. */
struct boundary {
    int64_t ns;
    uint32_t range;
    bool opens;
};

/* The marked ranges that one thread is in. */
struct nesting {
    VEC(uint32_t) open; /* innermost last; the others may have ended already */
    int64_t since_ns;   /* the thread's last boundary */
};

static int compare_boundaries(const void *left, const void *right)
{
    const struct boundary *a = left, *b = right;

    if (a->ns != b->ns)
        return compare64(a->ns, b->ns);
    return compare64(a->range, b->range);
}

static bool is_named(const struct trace *t, uint32_t range, const char *prefix)
{
    return starts_with(trace_text(t, t->ranges.at[range].name), prefix);
}

/* The innermost range decides, so a may-wait range makes a hole in a no-wait range. */
static void cross_boundary(const struct trace *t, const struct boundary *boundary,
                           struct nesting *nesting, spans *no_wait)
{
    uint32_t *depth = &nesting->open.count;

    if (*depth && is_named(t, nesting->open.at[*depth - 1], RANGE_NO_WAIT))
        VEC_PUSH(no_wait, (struct span){nesting->since_ns, boundary->ns});
    nesting->since_ns = boundary->ns;

    if (boundary->opens)
        VEC_PUSH(&nesting->open, boundary->range);
    while (*depth && t->ranges.at[nesting->open.at[*depth - 1]].end_ns <= boundary->ns)
        --*depth;
}

static spans *find_no_wait_spans(const struct trace *t)
{
    VEC(struct boundary) boundaries = {0};
    struct nesting *nestings = xcalloc(t->threads.count, sizeof *nestings);
    spans *no_wait = xcalloc(t->threads.count, sizeof *no_wait);

    for (uint32_t i = 0; i < t->ranges.count; i++) {
        if (is_named(t, i, RANGE_NO_WAIT) || is_named(t, i, MAY_WAIT)) {
            VEC_PUSH(&boundaries, (struct boundary){t->ranges.at[i].start_ns, i, .opens = true});
            VEC_PUSH(&boundaries, (struct boundary){t->ranges.at[i].end_ns, i, .opens = false});
        }
    }
    VEC_SORT(&boundaries, compare_boundaries);

    for (uint32_t i = 0; i < boundaries.count; i++) {
        uint32_t thread = t->ranges.at[boundaries.at[i].range].thread;

        cross_boundary(t, &boundaries.at[i], &nestings[thread], &no_wait[thread]);
    }

    for (uint32_t i = 0; i < t->threads.count; i++)
        free(nestings[i].open.at);
    free(nestings);
    free(boundaries.at);
    return no_wait;
}

struct recurrence selection_recurrence(const struct trace *t, const char *range)
{
    const struct outline *outline = t->slice.outline;
    struct recurrence seen = {0};

    if (outline && !range)
        return outline->profiler_starts;

    for (uint32_t i = 0; outline && i < outline->ranges.count; i++)
        if (strcmp(trace_text(t, outline->ranges.at[i].name), range) == 0)
            recurrence_add(&seen, outline->ranges.at[i].seen);
    return seen;
}

struct span own_span(const struct trace *t)
{
    const struct trace_slice *slice = &t->slice;

    return (struct span){slice->has_before ? slice->own_start_ns : 0,
                         slice->has_after ? slice->own_end_ns : t->end_ns};
}

struct regions regions_find(const struct trace *t, const char *range)
{
    struct regions regions = {.no_wait = find_no_wait_spans(t), .threads = t->threads.count};

    /* Other tools obey cudaProfilerStart themselves, and record nothing else. */
    if (range)
        select_named_ranges(t, range, &regions.selected);
    else if (t->own_format)
        select_profiled_parts(t, &regions.selected);

    /* If the selection lies in other slices, this one selects nothing, rather than all. */
    if (!regions.selected.count && selection_recurrence(t, range).count)
        VEC_PUSH(&regions.selected, (struct span){0});

    spans_join(&regions.selected);
    return regions;
}

void regions_free(struct regions *regions)
{
    for (uint32_t i = 0; i < regions->threads; i++)
        free(regions->no_wait[i].at);
    free(regions->no_wait);
    free(regions->selected.at);
}

bool is_selected_time(const struct regions *regions, int64_t ns)
{
    return !regions->selected.count || spans_contain(&regions->selected, ns);
}

bool must_not_wait(const struct regions *regions, uint32_t thread, int64_t ns)
{
    return spans_contain(&regions->no_wait[thread], ns);
}
