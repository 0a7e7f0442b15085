/* Makes the bars of the streams: work with a GPU record, work without one, and delays. */
#include "diagnose/causes/default_stream.h"
#include "diagnose/chart_builder.h"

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

void add_gpu_work(struct builder *b)
{
    add_ops(b);
    add_untimed_work(b);
}

void add_queueing(struct builder *b, bool with_depths)
{
    const struct model *m = b->d->m;

    for (uint32_t id = 0; id < m->nodes.count; id++) {
        if (!(m->nodes.at[id].flags & NODE_TIMED))
            continue;

        add_stream_delay(b, id);
        if (with_depths)
            add_queued_span(b, id);
    }
}
