/* Makes a chart in four steps: it collects the events with their recorded times, gives each a
 * subject, links them, and has them replayed. Nothing in the result points into the trace. */
#include "diagnose/chart_events.h"

#include "diagnose/causes/default_stream.h"
#include "diagnose/chart_builder.h"
#include "diagnose/typical_wait.h"
#include "model/pauses.h"

/* An explicit wait returns within microseconds of its work. One that lasts this much longer than
 * any recorded work was waiting for work that the trace lacks. */
#define MIN_UNEXPLAINED_NS (1 * MS)

static void add_threads_and_streams(struct builder *b)
{
    const struct trace *t = b->d->t;

    for (uint32_t i = 0; i < t->threads.count; i++) {
        const struct thread *thread = &t->threads.at[i];
        struct chart_thread copy = {.id = thread->id, .name = copy_name(b, thread->name)};
        VEC_PUSH(&b->c->threads, copy);
    }

    for (uint32_t i = 0; i < t->streams.count; i++) {
        const struct stream *stream = &t->streams.at[i];
        uint32_t gpu = t->contexts.at[stream->context].device;
        struct chart_stream copy = {.kind = stream->kind, .id = stream->id, .gpu = gpu};
        VEC_PUSH(&b->c->streams, copy);
    }

    for (uint32_t i = 0; i < t->devices.count; i++)
        VEC_PUSH(&b->c->gpu_ids, t->devices.at[i].id);
}

/* An event that is cut by the edge of a clip cannot stand for a finding. Accepts NONE. */
static bool is_seen_whole(const struct builder *b, uint32_t event)
{
    if (event >= b->times.count)
        return false;

    struct event_times times = b->times.at[event];
    return b->c->is_whole ||
           (times.start_ns >= b->c->span.start_ns && times.end_ns <= b->c->span.end_ns);
}

static bool is_unexplained_wait(const struct diagnosis *d, uint32_t call)
{
    int64_t unexplained_ns = call_duration_ns(d->m, call) - blocked_ns_at(d, call);

    return unexplained_ns > MIN_UNEXPLAINED_NS && api_is_explicit_wait(kind_at(d, call));
}

static void add_calls(struct builder *b)
{
    const struct diagnosis *d = b->d;

    for (uint32_t i = 0; i < d->t->calls.count; i++) {
        const struct call *call = call_at(d, i);
        if (call->flags & (CALL_UNSEEN | CALL_EARLIER) || !is_charted(b, call_span(d->m, i)))
            continue;

        struct event_source source = {.kind = SUBJECT_CALL, .call = i};
        uint32_t event = add_event(b, source, call->thread, call_span(d->m, i));
        b->times.at[event].waited_ns = lost_ns_at(d, i);
        b->event_of_call[i] = event;

        if (is_unexplained_wait(d, i)) {
            uint32_t gpu = d->t->contexts.at[call->context].device;
            VEC_PUSH(&b->c->unexplained_waits,
                     (struct unexplained_wait){.event = event, .gpu = gpu});
        }
    }
}

/* Makes one event of the segments from `first` on that touch and have one group. Returns the next.
 */
static uint32_t add_segments(struct builder *b, const struct pauses *pauses, uint32_t first)
{
    const struct diagnosis *d = b->d;
    const struct segments *all = &d->m->segments;
    uint32_t call = all->list.at[first].call;
    uint32_t group = d->fix_of_segment[first];
    struct span span = all->list.at[first].span;
    uint32_t next = first + 1;

    if (group == NONE)
        return next;

    for (; is_segment_of(all, next, call) && d->fix_of_segment[next] == group; next++) {
        if (all->list.at[next].span.start_ns != span.end_ns)
            break;
        span.end_ns = all->list.at[next].span.end_ns;
    }
    if (!is_charted(b, span))
        return next;

    struct event_source source = {
        .kind = SUBJECT_SEGMENTS,
        .call = call,
        .segments = {.before = previous_call(pauses, call), .group = group},
    };
    uint32_t event = add_event(b, source, call_at(d, call)->thread, span);
    uint32_t *longest = &b->longest_segments_of_group[group];

    b->times.at[event].waited_ns = span.end_ns - span.start_ns;
    bool is_longest =
        *longest == NONE || b->times.at[event].waited_ns > b->times.at[*longest].waited_ns;

    if (is_longest && is_seen_whole(b, event))
        *longest = event;
    return next;
}

static void add_all_segments(struct builder *b)
{
    struct pauses pauses = pauses_new(b->d->m);

    for (uint32_t i = 0; i < b->d->m->segments.list.count;)
        i = add_segments(b, &pauses, i);
    pauses_free(&pauses);
}

/* A range may begin before the first CUDA call and end after the last. It is cut to the chart. */
static void add_ranges(struct builder *b)
{
    const struct trace *t = b->d->t;

    for (uint32_t i = 0; i < t->ranges.count; i++) {
        const struct range *range = &t->ranges.at[i];
        struct event_source source = {.kind = SUBJECT_RANGE, .call = NONE, .range = i};
        struct span span = intersection((struct span){range->start_ns, range->end_ns}, b->c->span);

        if (span.start_ns <= span.end_ns)
            add_event(b, source, range->thread, span);
    }
}

/* The messages of one call share its bar. */
static void add_collectives(struct builder *b)
{
    const struct trace *t = b->d->t;

    for (uint32_t i = 0; i < t->collectives.count; i++) {
        const struct collective *c = &t->collectives.at[i];
        struct event_source source = {.kind = SUBJECT_COLLECTIVE, .call = NONE, .collective = i};
        struct span span = intersection((struct span){c->start_ns, c->end_ns}, b->c->span);
        bool shares_call = i && c[-1].start_ns == c->start_ns && c[-1].thread == c->thread;

        if (!(c->flags & COLLECTIVE_IS_KERNEL) && !shares_call && span.start_ns < span.end_ns)
            add_event(b, source, c->thread, span);
    }
}

static void add_steps(struct builder *b, uint32_t typical)
{
    const struct steps *steps = &b->d->steps;
    struct chart *c = b->c;

    for (uint32_t step = 0; step < step_count(steps); step++) {
        struct span span = step_span(steps, step);

        if (!c->is_whole && !overlap_ns(span, c->span))
            continue;

        if (!c->step_bounds_ns.count) {
            c->first_step = steps->warm_up + step + 1;
            VEC_PUSH(&c->step_bounds_ns, span.start_ns);
        }
        if (step == typical) {
            c->typical_step = c->step_bounds_ns.count - 1;
            c->typical_deviation_ns = llabs(span.end_ns - span.start_ns - steps->median_ns);
        }
        VEC_PUSH(&c->step_bounds_ns, span.end_ns);
    }
}

static void add_events(struct builder *b, const struct chart_request *request)
{
    add_calls(b);
    add_all_segments(b);
    add_ranges(b);
    add_collectives(b);
    add_frames(b);
    add_gpu_work(b);
    add_idling(b);
    add_queueing(b, request->has_depths);

    VEC_PUSH(&b->c->runs, (struct chart_run){.times = b->times.at, .end_ns = b->c->span.end_ns});
}

/* The event that shows a finding best: the pause, the delay, the work, or else the call. */
static uint32_t typical_event(const struct builder *b, const struct finding *f, uint32_t call)
{
    const struct diagnosis *d = b->d;
    uint32_t event = b->longest_segments_of_group[f->group];

    /* A clip shows a finding's typical occurrence, or none. */
    bool has_segments = event != NONE;
    if (has_segments && !b->c->is_whole && b->event_of_call[call] == NONE)
        return NONE;

    if (has_trait(f->cause, TRAIT_DELAYS_STREAMS)) {
        uint32_t node = d->m->work_of[delayed_launch(&d->groups.at[f->group])];
        if (node != NONE)
            event = b->delay_event_of_node[node];
    } else if (has_trait(f->cause, TRAIT_SHOWS_WORK) && d->m->work_of[call] != NONE) {
        event = b->work_event_of_node[d->m->work_of[call]];
    }

    if (!is_seen_whole(b, event))
        event = b->event_of_call[call];
    return is_seen_whole(b, event) ? event : NONE;
}

static void add_findings(struct builder *b, const struct analysis *a, const uint32_t *typical)
{
    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];
        struct chart_finding copy = {
            .identity = f->identity,
            .group = f->group,
            .id = f->id,
            .cause = f->cause,
            .typical_event = typical_event(b, f, typical[f->group]),
            .run = NONE,
            .count = f->count,
            .blocked_ns = f->blocked_ns,
            .saving_ns = f->saving_ns,
            .saving_alone_ns = f->saving_alone_ns,
        };

        b->finding_of_group[f->group] = VEC_PUSH(&b->c->findings, copy);
    }
}

static uint32_t link_of(const struct builder *b, const struct event_source *source)
{
    if (source->call == NONE || source->kind == SUBJECT_SEGMENTS)
        return NONE;
    if (source->kind == SUBJECT_STREAM_DELAY)
        return b->work_event_of_node[source->delay.by];
    if (source->kind != SUBJECT_CALL)
        return b->event_of_call[source->call];

    uint32_t node = awaited_node(b->d, source->call);
    if (node == NONE)
        return NONE;
    return b->work_event_of_node[node];
}

/* Gives each event its subject and its link, and frees the indexes that only this needs. */
static void complete_events(struct builder *b)
{
    for (uint32_t event = 0; event < b->sources.count; event++) {
        b->c->events.at[event].subject = subject_of(b, &b->sources.at[event]);
        b->c->events.at[event].link = link_of(b, &b->sources.at[event]);
    }

    free(b->event_of_call);
    free(b->work_event_of_node);
    free(b->delay_event_of_node);
    free(b->longest_segments_of_group);
    free(b->finding_of_group);
    map_free(&b->subject_index);
}

struct chart *chart_new(const struct diagnosis *d, const struct analysis *a,
                        const struct chart_request *request, const uint32_t *typical)
{
    struct chart *c = xcalloc(1, sizeof *c);
    struct builder b = {
        .d = d,
        .c = c,
        .event_of_call = new_indices(d->t->calls.count),
        .work_event_of_node = new_indices(d->m->nodes.count),
        .delay_event_of_node = new_indices(d->m->nodes.count),
        .longest_segments_of_group = new_indices(d->groups.count),
        .finding_of_group = new_indices(d->groups.count),
    };

    c->process = xstrdup(a->process);
    c->span = request->span;
    c->is_whole = request->is_whole;
    c->offset_ns = d->t->slice.offset_ns;
    c->slow_step_ns = request->slow_step_ns;
    c->all_fixed_run = c->typical_step = NONE;

    add_threads_and_streams(&b);
    add_steps(&b, request->typical_step);
    add_events(&b, request);
    add_findings(&b, a, typical);
    complete_events(&b);

    if (request->predicts)
        add_replayed_runs(d, c, b.sources.at);

    free(b.sources.at);
    return c;
}

struct chart *chart_for_export(const struct diagnosis *d, const struct analysis *a)
{
    struct chart_request request = whole_run(d);
    uint32_t *typical = typical_calls(d);

    request.has_depths = true;
    struct chart *c = chart_new(d, a, &request, typical);

    c->clock_ns = d->t->wall_start_ns;
    free(typical);
    return c;
}
