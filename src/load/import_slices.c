/* A slice is linked in the importer's own builder, so that its frames and streams get indices that
 * hold for the whole run. It then leaves with a copy of the tables. A first pass over all slices
 * fills those tables and the outline, and counts what the trace lacks. */
#include "load/import_slices.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/progress.h"

/* If a pass reads the events more often than this, they are in no order of time. */
enum { MAX_READINGS = 16 };

struct imported_slices {
    struct slices base;
    VEC(struct collective) collectives;

    pthread_mutex_t lock; /* guards these two */
    struct builder *builder;
    struct spill *spill;
};

/* In the margins, work whose call lies further out would only pass for a lost record. */
static void drop_work_of_other_calls(struct trace *t, struct extent own)
{
    struct map has_call = {0};
    uint32_t kept = 0;

    for (uint32_t i = 0; i < t->calls.count; i++)
        map_set(&has_call, t->calls.at[i].correlation, true);

    for (uint32_t i = 0; i < t->ops.count; i++) {
        const struct op *op = &t->ops.at[i];

        if (map_get(&has_call, op->call) != NONE ||
            overlaps((struct extent){op->start_ns, op->end_ns}, own.start_ns, own.end_ns))
            t->ops.at[kept++] = *op;
    }

    t->ops.count = kept;
    map_free(&has_call);
}

static void add_collectives(const struct imported_slices *all, struct extent seen, struct trace *t)
{
    for (uint32_t i = 0; i < all->collectives.count; i++) {
        const struct collective *c = &all->collectives.at[i];

        if (overlaps((struct extent){c->start_ns, c->end_ns}, seen.start_ns, seen.end_ns))
            VEC_PUSH(&t->collectives, *c);
    }
}

/* A call or an op that reaches into the slice may have begun long before it. */
static int64_t earliest_ns(const struct trace *t, int64_t ns)
{
    if (t->calls.count)
        ns = min64(ns, t->calls.at[0].start_ns);
    for (uint32_t i = 0; i < t->ops.count; i++)
        ns = min64(ns, t->ops.at[i].start_ns);
    return ns;
}

static struct trace *load_cut(struct slices *slices, const struct slice_cut *cut)
{
    struct imported_slices *all = (struct imported_slices *)slices;

    pthread_mutex_lock(&all->lock);
    spill_fetch(all->spill, all->builder, cut);
    builder_link(all->builder);
    struct trace *t = trace_take_events(all->builder->trace);
    pthread_mutex_unlock(&all->lock);

    drop_work_of_other_calls(t, cut->own);
    add_collectives(all, cut->seen, t);

    int64_t start_ns = earliest_ns(t, max64(cut->seen.start_ns, slices->start_ns));
    t->start_ns = start_ns;

    /* To all slices but the last, the program goes on. */
    if (!is_last_cut(cut)) {
        t->ending = ENDING_UNKNOWN;
        t->end_ns = cut->seen.end_ns;
    }

    finish_imported(t);
    slice_place(slices, cut, start_ns, t);
    return t;
}

static struct trace *load_slice(struct slices *slices, uint32_t index)
{
    return load_cut(slices, &slices->cuts.at[index]);
}

static void count_own_events(struct raw_recurrences *calls, struct raw_recurrences *ranges,
                             const struct trace *t)
{
    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];

        if (is_own_time(&t->slice, call->start_ns))
            raw_recurrences_add(calls, t->call_names.at[call->name].name, call->stack,
                                t->slice.offset_ns + call->start_ns);
    }

    for (uint32_t i = 0; i < t->ranges.count; i++) {
        const struct range *range = &t->ranges.at[i];

        if (is_own_time(&t->slice, range->start_ns))
            raw_recurrences_add(ranges, range->name, 0, t->slice.offset_ns + range->start_ns);
    }
}

static void fill_outline(struct outline *outline, const struct trace *t,
                         const struct raw_recurrences *calls, const struct raw_recurrences *ranges)
{
    for (uint32_t i = 0; i < calls->list.count; i++) {
        const struct raw_recurrence *raw = &calls->list.at[i];

        outline_add_calls(outline, raw->stack, trace_text(t, raw->name), raw->seen);
    }

    for (uint32_t i = 0; i < ranges->list.count; i++) {
        const struct raw_recurrence *raw = &ranges->list.at[i];

        VEC_PUSH(&outline->ranges, (struct range_recurrence){raw->name, raw->seen});
    }

    /* The file also counts the calls that lie inside others. */
    outline->calls = t->api_records;
}

/* False if the trace must be taken whole. Mending the GPU's times leaves a notice. */
static bool survey(struct imported_slices *all, struct gaps *gaps)
{
    const struct trace *whole = all->builder->trace;
    struct raw_recurrences calls = {0}, ranges = {0};
    bool is_fit = all->base.cuts.count > 1;

    for (uint32_t index = 0; is_fit && index < all->base.cuts.count; index++) {
        struct trace *t = load_slice(&all->base, index);

        count_own_events(&calls, &ranges, t);
        count_gaps(gaps, t);
        is_fit = t->notices.count == whole->notices.count &&
                 all->spill->fetched_bytes <= MAX_READINGS * all->spill->bytes;

        progress_show("sorting", trace_text(t, t->path), index, all->base.cuts.count);
        trace_close(t);
    }

    fill_outline(&all->base.outline, whole, &calls, &ranges);
    raw_recurrences_free(&calls);
    raw_recurrences_free(&ranges);
    return is_fit && !has_lost_many(gaps);
}

struct slices *imported_slices_new(struct builder *b, struct spill *spill,
                                   const struct capture_options *options)
{
    struct trace *t = b->trace;
    struct imported_slices *all = xmalloc(sizeof *all);

    *all = (struct imported_slices){
        .base.start_ns = min64(t->start_ns, spill->of_events.start_ns),
        .base.cuts = cut_slices(&spill->density),
        .base.outline.has_collectives = t->collectives.count > 0,
        .base.load = load_slice,
        .base.preview = load_cut,
        .collectives = {t->collectives.at, t->collectives.count, t->collectives.room},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .builder = b,
        .spill = spill,
    };
    t->collectives = (__typeof__(t->collectives)){0};

    struct gaps gaps = {0};
    if (survey(all, &gaps)) {
        note_gaps(t, &gaps, options);
        return &all->base;
    }

    imported_slices_free(&all->base);
    spill_undo(spill, b);
    return NULL;
}

/* The builder gets its collectives back. */
void imported_slices_free(struct slices *slices)
{
    struct imported_slices *all = (struct imported_slices *)slices;
    struct trace *t = all->builder->trace;

    t->collectives.at = all->collectives.at;
    t->collectives.count = all->collectives.count;
    t->collectives.room = all->collectives.room;

    outline_free(&slices->outline);
    free(slices->cuts.at);
    free(all);
}
