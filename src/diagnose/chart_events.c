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

/* NONE if it lies outside the chart. */
static uint32_t add_work(struct builder *b, struct event_source source, uint32_t stream,
                         struct span span)
{
    return is_charted(b, span) ? add_event(b, source, stream, span) : NONE;
}

static void add_ops(struct builder *b)
{
    static const enum subject_kind kinds[] = {
        [OP_KERNEL] = SUBJECT_KERNEL,
        [OP_COPY] = SUBJECT_COPY,
        [OP_MEMSET] = SUBJECT_MEMSET,
    };
    const struct trace *t = b->d->t;

    for (uint32_t i = 0; i < t->ops.count; i++) {
        const struct op *op = &t->ops.at[i];
        if (op->direction == COPY_H2H || op->stream == NONE)
            continue;

        struct event_source source = {.kind = kinds[op->kind], .call = op->call, .op = i};
        struct span span = {.start_ns = op->start_ns, .end_ns = op->end_ns};
        uint32_t event = add_work(b, source, op->stream, span);

        uint32_t node = b->d->m->work_of[op->call];
        if (node == NONE || event == NONE)
            continue;

        uint32_t last = b->work_event_of_node[node];
        if (last == NONE || b->times.at[last].end_ns < op->end_ns)
            b->work_event_of_node[node] = event;
    }
}

/* Whether a node is work that takes time, and has no GPU record. */
static bool is_untimed_work(const struct diagnosis *d, const struct node *node)
{
    if (!(node->flags & NODE_HAS_DURATION) || (node->flags & NODE_TIMED))
        return false;

    /* These never have a record, and keep no GPU busy. */
    enum api_kind kind = kind_at(d, node->call);
    return kind != API_STREAM_TASK && kind != API_POOL_ALLOC && kind != API_POOL_FREE;
}

static struct event_source untimed_source(uint32_t call, uint32_t ending_call)
{
    return (struct event_source){
        .kind = SUBJECT_UNTIMED,
        .call = call,
        .untimed.ending_call = ending_call,
    };
}

/* Of untimed work after the last timed work of its stream, as at a fault or a hang, all that is
 * known is which wait it preceded. So its event lasts to the end of that wait, and all launches
 * before one wait share it. `previous` is the stream's last such event, or NONE. */
static uint32_t add_trailing_work(struct builder *b, uint32_t id, uint32_t previous)
{
    const struct diagnosis *d = b->d;
    const struct node *node = &d->m->nodes.at[id];
    uint32_t wait = d->needs.covered_by[id];
    bool has_previous = previous < b->sources.count;

    if (has_previous && b->sources.at[previous].untimed.ending_call == wait) {
        b->sources.at[previous].untimed.more++;
        return previous;
    }

    struct span span = {.start_ns = node->start_ns, .end_ns = d->t->end_ns};
    if (wait != NONE)
        span.end_ns = call_at(d, wait)->end_ns;
    span.end_ns = max64(span.start_ns, span.end_ns);
    if (has_previous)
        span.start_ns = min64(span.end_ns, max64(span.start_ns, b->times.at[previous].end_ns));

    return add_work(b, untimed_source(node->call, wait), call_at(d, node->call)->stream, span);
}

/* Allocated, by stream: its last node with a GPU record, or 0. */
static uint32_t *last_timed_nodes(const struct diagnosis *d)
{
    uint32_t *last = xcalloc(d->t->streams.count, sizeof *last);

    for (uint32_t id = 0; id < d->m->nodes.count; id++)
        if (d->m->nodes.at[id].flags & NODE_TIMED)
            last[call_at(d, d->m->nodes.at[id].call)->stream] = id;
    return last;
}

static void add_untimed_work(struct builder *b)
{
    const struct diagnosis *d = b->d;
    uint32_t *last_timed = last_timed_nodes(d);
    uint32_t *last_trailing = new_indices(d->t->streams.count);

    for (uint32_t id = 0; id < d->m->nodes.count; id++) {
        const struct node *node = &d->m->nodes.at[id];
        if (!is_untimed_work(d, node))
            continue;

        /* The model can place work that lies before timed work, and a host function. */
        uint32_t stream = call_at(d, node->call)->stream;
        if (id < last_timed[stream] || kind_at(d, node->call) == API_HOST_FUNCTION) {
            struct span span = {.start_ns = node->start_ns, .end_ns = node->end_ns};
            b->work_event_of_node[id] = add_work(b, untimed_source(node->call, NONE), stream, span);
        } else {
            last_trailing[stream] = add_trailing_work(b, id, last_trailing[stream]);
            b->work_event_of_node[id] = last_trailing[stream];
        }
    }

    free(last_timed);
    free(last_trailing);
}

/* The call's group if that is about delayed streams, or else NONE. */
static uint32_t delaying_group(const struct diagnosis *d, uint32_t call)
{
    if (d->group_of[call] == NONE || !has_trait(cause_at(d, call), TRAIT_DELAYS_STREAMS))
        return NONE;
    return d->group_of[call];
}

/* A delay starts when work has been launched and its own stream is free, and ends with the work on
 * another stream that it had to follow. It is an event if a finding blames either of the two. */
static void add_stream_delay(struct builder *b, uint32_t id)
{
    const struct diagnosis *d = b->d;
    const struct node *node = &d->m->nodes.at[id];
    const struct call *call = call_at(d, node->call);

    uint32_t by;
    int64_t ready_ns = model_ready_ns(d->m, &d->m->graph, NULL, id, &by);
    struct span span = {.start_ns = call->end_ns, .end_ns = min64(node->start_ns, ready_ns)};
    if (node->before != NONE)
        span.start_ns = max64(span.start_ns, d->m->nodes.at[node->before].end_ns);
    if (by == NONE || span.end_ns - span.start_ns < MIN_STREAM_DELAY_NS || !is_charted(b, span))
        return;

    uint32_t group = delaying_group(d, d->m->nodes.at[by].call);
    if (group == NONE)
        group = delaying_group(d, node->call);
    if (group == NONE)
        return;

    struct event_source source = {
        .kind = SUBJECT_STREAM_DELAY,
        .call = node->call,
        .delay = {.by = by, .group = group},
    };
    uint32_t event = add_event(b, source, call->stream, span);
    b->times.at[event].waited_ns = span.end_ns - span.start_ns;
    b->delay_event_of_node[id] = event;
}

/* Work is in the queue from the return of its launch, or from its start if that is sooner. */
static void add_queued_span(struct builder *b, uint32_t id)
{
    const struct node *node = &b->d->m->nodes.at[id];
    const struct call *call = call_at(b->d, node->call);
    struct gpu_span span = {
        .start_ns = min64(call->end_ns, node->start_ns),
        .end_ns = node->end_ns,
        .gpu = b->c->streams.at[call->stream].gpu,
    };

    VEC_PUSH(&b->c->queued, span);
}

static void add_events(struct builder *b, const struct chart_request *request)
{
    const struct diagnosis *d = b->d;

    add_calls(b);
    add_all_segments(b);
    add_ranges(b);
    add_collectives(b);
    add_frames(b);
    add_ops(b);
    add_untimed_work(b);
    add_idling(b);

    for (uint32_t id = 0; id < d->m->nodes.count; id++) {
        if (!(d->m->nodes.at[id].flags & NODE_TIMED))
            continue;

        add_stream_delay(b, id);
        if (request->has_depths)
            add_queued_span(b, id);
    }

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
