/* Builds a chart: turns events into bars, deals them into lanes, and links them. */
#include <stdlib.h>

#include "diagnose/charting.h"

/* A GPU runs at most 128 kernels at a time. The limit keeps damaged traces from taking long. */
enum { MAX_LANES = 128 };

/* Tracks are numbered so: each thread's ranges and then its calls, and after all threads the
 * streams of each GPU. */
static uint32_t stream_track(const struct trace *t, uint32_t stream)
{
    return 2 * t->threads.count + gpu_of_stream(t, stream) * t->streams.count + stream;
}

static void draft_host(struct charting *b)
{
    const struct trace *t = b->d->t;
    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        if (!(call->flags & CALL_UNSEEN))
            VEC_PUSH(&b->drafts, (struct draft){call->start_ns, call->end_ns, i, NONE,
                                                2 * call->thread + 1, .kind = BAR_CALL});
    }
    for (uint32_t i = 0; i < t->ranges.count; i++) {
        const struct range *range = &t->ranges.at[i];
        int64_t start_ns = max64(0, range->start_ns), end_ns = min64(t->end_ns, range->end_ns);
        if (start_ns <= end_ns)
            VEC_PUSH(&b->drafts, (struct draft){start_ns, end_ns, i, NONE, 2 * range->thread,
                                                .kind = BAR_RANGE});
    }
}

static void draft_ops(struct charting *b)
{
    const struct trace *t = b->d->t;
    for (uint32_t i = 0; i < t->ops.count; i++) {
        const struct op *op = &t->ops.at[i];
        if (op->direction != COPY_H2H && op->stream != NONE)
            VEC_PUSH(&b->drafts,
                     (struct draft){op->start_ns, op->end_ns, i, NONE, stream_track(t, op->stream),
                                    .kind = op->kind == OP_KERNEL ? BAR_KERNEL : BAR_COPY});
    }
}

static bool is_untimed(const struct diagnosis *d, const struct node *node)
{
    return (node->flags & (NODE_HAS_DURATION | NODE_TIMED)) == NODE_HAS_DURATION &&
           kind_at(d, node->call) != API_STREAM_TASK && kind_at(d, node->call) != API_POOL_ALLOC &&
           kind_at(d, node->call) != API_POOL_FREE;
}

/* Between timed work, the model has placed it. After a stream's last timed work, as at a fault or
 * a hang, all that is known is which wait it preceded; launches before one wait share a bar.
 * `stands_in` gets, by node, the node whose bar that is. */
static void draft_untimed(struct charting *b, uint32_t *stands_in)
{
    const struct diagnosis *d = b->d;
    uint32_t *last_timed = xcalloc(d->t->streams.count, sizeof *last_timed);
    uint32_t *open = new_indices(d->t->streams.count);
    for (uint32_t id = 0; id < d->m->nodes.count; id++)
        if (d->m->nodes.at[id].flags & NODE_TIMED)
            last_timed[call_at(d, d->m->nodes.at[id].call)->stream] = id;
    for (uint32_t id = 0; id < d->m->nodes.count; id++) {
        const struct node *node = &d->m->nodes.at[id];
        if (!is_untimed(d, node))
            continue;
        uint32_t stream = call_at(d, node->call)->stream, cover = d->needs.covered_by[id];
        struct draft draft = {
            node->start_ns,     node->end_ns, id, NONE, stream_track(d->t, stream),
            .kind = BAR_UNTIMED};
        if (id < last_timed[stream] || kind_at(d, node->call) == API_HOST_FUNCTION) {
            VEC_PUSH(&b->drafts, draft);
        } else if (open[stream] != NONE && b->drafts.at[open[stream]].other == cover) {
            b->drafts.at[open[stream]].more++;
            stands_in[id] = b->drafts.at[open[stream]].source;
        } else {
            draft.other = cover;
            draft.end_ns =
                max64(draft.start_ns, cover == NONE ? d->t->end_ns : call_at(d, cover)->end_ns);
            if (open[stream] != NONE)
                draft.start_ns =
                    min64(draft.end_ns, max64(draft.start_ns, b->drafts.at[open[stream]].end_ns));
            open[stream] = VEC_PUSH(&b->drafts, draft);
        }
    }
    free(last_timed);
    free(open);
}

static void draft_holds(struct charting *b)
{
    const struct diagnosis *d = b->d;
    for (uint32_t id = 0, holder; id < d->m->nodes.count; id++) {
        const struct node *node = &d->m->nodes.at[id];
        if (!(node->flags & NODE_TIMED))
            continue;
        const struct call *call = call_at(d, node->call);
        int64_t until_ns =
            min64(node->start_ns, model_ready_ns(d->m, &d->m->graph, NULL, id, &holder));
        int64_t free_ns =
            max64(call->end_ns, node->before == NONE ? 0 : d->m->nodes.at[node->before].end_ns);
        if (until_ns - free_ns >= MIN_STREAM_DELAY_NS && group_of_hold(d, id, holder) != NONE)
            VEC_PUSH(&b->drafts,
                     (struct draft){free_ns, until_ns, id, holder, stream_track(d->t, call->stream),
                                    .kind = BAR_HELD});
    }
}

/* Of ranges that start together the outer comes first; of all else, what ends first. */
static int compare_drafts(const void *left, const void *right)
{
    const struct draft *a = left, *b = right;
    if (a->track != b->track)
        return compare64(a->track, b->track);
    if (a->start_ns != b->start_ns)
        return compare64(a->start_ns, b->start_ns);
    if (a->end_ns != b->end_ns)
        return compare64(a->end_ns, b->end_ns) * (a->kind == BAR_RANGE ? -1 : 1);
    return compare64(a->source, b->source);
}

static struct lane lane_of_track(struct charting *b, uint32_t track, uint32_t depth)
{
    const struct trace *t = b->d->t;
    if (track < 2 * t->threads.count)
        return (struct lane){track % 2 ? LANE_THREAD : LANE_RANGES, thread_name(b, track / 2),
                             depth, .gpu = NONE};
    uint32_t stream = (track - 2 * t->threads.count) % t->streams.count;
    return (struct lane){LANE_STREAM, stream_name(b, stream), depth,
                         .gpu = gpu_of_stream(t, stream)};
}

/* Each bar takes the first lane of its track that is free. */
static void deal_lanes(struct charting *b)
{
    struct chart *c = b->c;
    int64_t free_ns[MAX_LANES];
    uint32_t track = NONE, first = 0, kept = 0;
    VEC_SORT(&b->drafts, compare_drafts);
    for (uint32_t i = 0; i < b->drafts.count; i++) {
        struct draft draft = b->drafts.at[i];
        first = draft.track == track ? first : c->lanes.count;
        track = draft.track;
        uint32_t depth = 0;
        while (first + depth < c->lanes.count && free_ns[depth] > draft.start_ns)
            depth++;
        if (depth == MAX_LANES)
            continue;
        if (first + depth == c->lanes.count)
            VEC_PUSH(&c->lanes, lane_of_track(b, track, depth));
        free_ns[depth] = draft.end_ns;
        draft.track = first + depth;
        c->lanes.at[draft.track].bars++;
        b->drafts.at[kept++] = draft;
    }
    c->left_out = b->drafts.count - kept;
    b->drafts.count = kept;
    VEC_SORT(&b->drafts, compare_drafts);
    for (uint32_t i = 1; i < c->lanes.count; i++)
        c->lanes.at[i].first_bar = c->lanes.at[i - 1].first_bar + c->lanes.at[i - 1].bars;
}

/* Where things went. A node with several bars, as a graph has, is the one that ends last. */
struct places {
    uint32_t *of_call, *of_node, *of_hold;
};

static void find_places(const struct charting *b, struct places *p, const uint32_t *stands_in)
{
    const struct diagnosis *d = b->d;
    for (uint32_t i = 0; i < b->drafts.count; i++) {
        const struct draft *draft = &b->drafts.at[i];
        if (draft->kind == BAR_CALL) {
            p->of_call[draft->source] = i;
        } else if (draft->kind == BAR_HELD) {
            p->of_hold[draft->source] = i;
        } else if (draft->kind != BAR_RANGE) {
            uint32_t node = d->m->work_of[call_of_draft(d, draft)];
            if (node != NONE &&
                (p->of_node[node] == NONE || b->drafts.at[p->of_node[node]].end_ns < draft->end_ns))
                p->of_node[node] = i;
        }
    }
    for (uint32_t id = 0; id < d->m->nodes.count; id++)
        if (stands_in[id] != NONE)
            p->of_node[id] = p->of_node[stands_in[id]];
}

static uint32_t link_of(const struct diagnosis *d, const struct places *p,
                        const struct draft *draft)
{
    if (draft->kind == BAR_RANGE)
        return NONE;
    if (draft->kind != BAR_CALL && draft->kind != BAR_HELD)
        return p->of_call[call_of_draft(d, draft)];
    uint32_t node = draft->kind == BAR_HELD ? draft->other : awaited_node(d, draft->source);
    return node == NONE ? NONE : p->of_node[node];
}

static void add_features(struct charting *b, const struct analysis *a)
{
    const struct diagnosis *d = b->d;
    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];
        b->feature_of_group[f->group] =
            VEC_PUSH(&b->c->features,
                     (struct feature){f->identity, f->group, f->id, f->cause, NONE, NONE, f->count,
                                      f->blocked_ns, f->saving_ns, f->saving_alone_ns});
    }
    for (uint32_t i = 0; i < d->t->calls.count; i++)
        if (d->group_of[i] != NONE)
            b->feature_of_call[i] = b->feature_of_group[d->group_of[i]];
}

/* The bar that shows a cause best: the held work, the kernel, or else the call. */
static uint32_t typical_bar(const struct diagnosis *d, const struct places *p, uint32_t group,
                            uint32_t call)
{
    const struct occurrence *worst = &d->groups.at[group].worst;
    bool is_held = worst->cause == CAUSE_DEFAULT_STREAM;
    bool is_about_work = worst->cause == CAUSE_NARROW_LAUNCH ||
                         worst->cause == CAUSE_EXIT_PENDING || worst->cause == CAUSE_DEVICE_FAULT ||
                         worst->cause == CAUSE_TIMER_MISSES_WORK;
    uint32_t node = d->m->work_of[is_held ? delayed_launch(&d->groups.at[group]) : call],
             bar = NONE;
    if (node != NONE && (is_held || is_about_work))
        bar = is_held ? p->of_hold[node] : p->of_node[node];
    return bar == NONE ? p->of_call[call] : bar;
}

static void add_bars(struct charting *b, const uint32_t *stands_in)
{
    const struct diagnosis *d = b->d;
    struct places p = {new_indices(d->t->calls.count), new_indices(d->m->nodes.count),
                       new_indices(d->m->nodes.count)};
    find_places(b, &p, stands_in);
    for (uint32_t i = 0; i < b->drafts.count; i++)
        VEC_PUSH(&b->c->bars,
                 (struct bar){label_of(b, &b->drafts.at[i]), link_of(d, &p, &b->drafts.at[i])});
    uint32_t *typical = typical_calls(d);
    for (uint32_t i = 0; i < b->c->features.count; i++) {
        struct feature *f = &b->c->features.at[i];
        f->bar = typical_bar(d, &p, f->group, typical[f->group]);
    }
    void *arrays[] = {typical, p.of_call, p.of_node, p.of_hold};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

struct chart *chart_new(const struct diagnosis *d, const struct analysis *a)
{
    struct charting b = {d, xcalloc(1, sizeof *b.c),
                         .feature_of_group = new_indices(d->groups.count),
                         .feature_of_call = new_indices(d->t->calls.count)};
    uint32_t *stands_in = new_indices(d->m->nodes.count);
    b.c->process = xstrdup(a->process);
    b.c->all_fixed = NONE;
    for (uint32_t i = 0; i < d->t->devices.count; i++)
        VEC_PUSH(&b.c->gpus, gpu_name(&b, i));
    add_features(&b, a);
    draft_host(&b);
    draft_ops(&b);
    draft_untimed(&b, stands_in);
    draft_holds(&b);
    deal_lanes(&b);
    add_bars(&b, stands_in);
    add_recorded_run(&b);
    if (d->options->charts & CHART_PREDICTIONS)
        add_predicted_runs(&b);
    if (d->options->charts & CHART_DEPTHS)
        add_depths(&b);
    void *arrays[] = {stands_in, b.drafts.at, b.feature_of_group, b.feature_of_call};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    map_free(&b.label_cache);
    map_free(&b.label_index);
    return b.c;
}
