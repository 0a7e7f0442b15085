/* Cuts each gap of a GPU into bars, one for each of its causes in the budget.
 *
 * A pause or a call has its place in the gap. The time of launching and the profiler's own cost lie
 * all over it, so the rest of the gap goes to whichever of those two is larger. */
#include "diagnose/chart_builder.h"
#include "diagnose/idling.h"

struct piece {
    struct span span;
    struct idle_source source;
};

struct cutter {
    struct builder *b;
    uint32_t gpu;
    struct map group_at; /* by idling_key() */

    /* The gap so far. Its parts come one after another, in no order of time. */
    struct span gap;
    int64_t launches_ns, overhead_ns;
    struct idle_source launches; /* what the time of launching counts for */
    VEC(struct piece) pieces;
};

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;

    return compare64(a->span.start_ns, b->span.start_ns);
}

static bool is_same_source(const struct diagnosis *d, struct idle_source a, struct idle_source b)
{
    return a.cause == b.cause && a.group == b.group && a.turn == b.turn &&
           site_of(&d->sites, a.stack)->user_key == site_of(&d->sites, b.stack)->user_key;
}

/* A bar that goes on where the last one ends, for the same cause, makes that one longer. */
static void add_bar(struct cutter *c, struct span span, struct idle_source idle)
{
    struct builder *b = c->b;
    uint32_t last = b->sources.count - 1;

    if (span.end_ns <= span.start_ns)
        return;

    if (b->sources.at[last].kind == SUBJECT_IDLE && b->c->events.at[last].owner == c->gpu &&
        b->times.at[last].end_ns == span.start_ns &&
        is_same_source(b->d, b->sources.at[last].idle, idle)) {
        b->times.at[last].end_ns = span.end_ns;
        return;
    }
    add_event(b, (struct event_source){.kind = SUBJECT_IDLE, .call = NONE, .idle = idle}, c->gpu,
              span);
}

static void finish_gap(struct cutter *c)
{
    struct idle_source rest = c->launches;
    int64_t now_ns = c->gap.start_ns;

    if (c->overhead_ns >= c->launches_ns)
        rest = (struct idle_source){.cause = CAUSE_OVERHEAD, .group = NONE};
    if (!overlap_ns(c->gap, spans_bounds(&c->b->d->span)))
        rest = (struct idle_source){.cause = IDLE_NOT_JUDGED, .group = NONE};
    VEC_SORT(&c->pieces, compare_pieces);

    if (c->gap.end_ns - c->gap.start_ns >= MIN_GAP_NS) {
        for (uint32_t i = 0; i < c->pieces.count; i++) {
            struct span span = c->pieces.at[i].span;

            add_bar(c, (struct span){now_ns, span.start_ns}, rest);
            add_bar(c, (struct span){max64(now_ns, span.start_ns), span.end_ns},
                    c->pieces.at[i].source);
            now_ns = max64(now_ns, span.end_ns);
        }
        add_bar(c, (struct span){now_ns, c->gap.end_ns}, rest);
    }

    c->pieces.count = 0;
    c->launches_ns = c->overhead_ns = 0;
}

static void index_groups(struct cutter *c)
{
    const struct diagnosis *d = c->b->d;

    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct occurrence *worst = &d->groups.at[i].worst;
        uint32_t stack = worst->stack;

        if (worst->grouping == GROUP_WHOLE_PROCESS)
            stack = 0;
        else if (!stack && !worst->is_between_calls)
            stack = call_at(d, worst->call)->stack;
        map_set(&c->group_at, idling_key(d, worst->cause, stack), i);
    }
}

static struct idle_source source_of(const struct cutter *c, const struct idle_tally *tally)
{
    const struct diagnosis *d = c->b->d;

    if (!tally)
        return (struct idle_source){.cause = IDLE_UNEXPLAINED, .group = NONE};

    uint32_t of_process = map_get(&c->group_at, idling_key(d, tally->cause, 0));

    return (struct idle_source){
        .cause = tally->cause,
        .stack = tally->stack,
        .group = map_get_or(&c->group_at, idling_key(d, tally->cause, tally->stack), of_process),
    };
}

static void take_part(const struct idle_part *part, const struct idle_tally *tally, void *closure)
{
    struct cutter *c = closure;

    if (part->gap_start_ns != c->gap.start_ns) {
        finish_gap(c);
        c->gap = (struct span){part->gap_start_ns, part->gap_start_ns};
    }
    c->gap.end_ns = max64(c->gap.end_ns, part->within.end_ns);

    /* Of a call in which the profiler flushed its buffers, little may be the call's own time. */
    bool fills_its_place = 2 * part->ns >= part->within.end_ns - part->within.start_ns;

    struct idle_source source = source_of(c, tally);

    if (part->reason == IDLE_HELD_UP)
        source.turn = turn_key(c->b->c->process, c->b->d->t->devices.at[c->gpu].identity);

    if (source.cause == CAUSE_OVERHEAD) {
        c->overhead_ns += part->ns;
    } else if (source.cause == CAUSE_LAUNCH_BOUND || part->reason == IDLE_IN_DISPATCH) {
        c->launches_ns += part->ns;
        c->launches = source;
    } else if (fills_its_place) {
        VEC_PUSH(&c->pieces, (struct piece){part->within, source});
    }
}

/* The GPU idles while the host is in a collective. */
static void take_as_communication(const struct idle_part *part, const struct idle_tally *tally,
                                  void *closure)
{
    (void)tally;
    take_part(part, &(struct idle_tally){.cause = CAUSE_COMMUNICATION}, closure);
}

static void cut_gaps(struct cutter *c, const spans *time, explained_sink *sink)
{
    c->gap = (struct span){0};
    if (time->count)
        explain_device_time(c->b->d, c->gpu, time, sink, c);
    finish_gap(c);
}

/* Allocated: the chart's time in which a gap has a cause. That leaves out the program's start and
 * end, and the time in which the GPU may have worked without a record. */
static spans time_to_explain(const struct builder *b, uint32_t gpu)
{
    const struct chart *c = b->c;
    struct span all = c->span;
    spans holes = {0};
    struct span work = busy_bounds(&b->d->busy);
    struct span judged = spans_bounds(&b->d->span);

    if (!b->d->t->slice.has_before)
        all.start_ns = max64(all.start_ns, min64(work.start_ns, judged.start_ns));
    if (!b->d->t->slice.has_after)
        all.end_ns = min64(all.end_ns, max64(work.end_ns, judged.end_ns));

    for (uint32_t i = 0; i < c->unexplained_waits.count; i++) {
        struct event_times times = b->times.at[c->unexplained_waits.at[i].event];

        if (c->unexplained_waits.at[i].gpu == gpu)
            VEC_PUSH(&holes, (struct span){times.start_ns, times.end_ns});
    }

    for (uint32_t i = 0; i < c->events.count; i++)
        if (b->sources.at[i].kind == SUBJECT_UNTIMED &&
            c->streams.at[c->events.at[i].owner].gpu == gpu)
            VEC_PUSH(&holes, (struct span){b->times.at[i].start_ns, b->times.at[i].end_ns});

    /* A gap is cut where the span begins and ends. */
    VEC_PUSH(&holes, (struct span){judged.start_ns, judged.start_ns});
    VEC_PUSH(&holes, (struct span){judged.end_ns, judged.end_ns});
    spans_join(&holes);

    spans rest = spans_outside(&(spans){&all, 1, 1}, &holes);

    free(holes.at);
    return rest;
}

void add_idling(struct builder *b)
{
    const struct diagnosis *d = b->d;
    struct cutter c = {.b = b};

    if (!d->busy.total_ns || !b->sources.count)
        return;

    index_groups(&c);
    for (c.gpu = 0; c.gpu < d->t->devices.count; c.gpu++) {
        spans time = time_to_explain(b, c.gpu);
        spans outside = spans_outside(&time, &d->stops.on_host);
        spans inside = spans_outside(&time, &outside);

        cut_gaps(&c, &outside, take_part);
        cut_gaps(&c, &inside, take_as_communication);
        free(inside.at);
        free(outside.at);
        free(time.at);
    }

    free(c.pieces.at);
    map_free(&c.group_at);
}
