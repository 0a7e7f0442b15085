/* The times of a chart's bars: as recorded, and replayed with fixes. The replays keep the
 * recorder's own cost, unlike those that rate a fix, so that only the fix sets two runs apart. */
#include <stdlib.h>

#include "diagnose/charting.h"

#define MIN_GAP_NS (2 * US) /* kernels that queue are this far apart */
#define UNEXPLAINED_NS (1 * MS)
/* A prediction takes as much time and room as the recording, so large traces get fewer. */
enum { PREDICTED_BARS = 3000000, MIN_PREDICTED = 3, MAX_PREDICTED = 24 };

static int compare_gaps(const void *left, const void *right)
{
    const struct gap *a = left, *b = right;
    return a->gpu != b->gpu ? compare64(a->gpu, b->gpu) : compare64(a->start_ns, b->start_ns);
}

static void add_gap(struct chart_run *run, int64_t start_ns, int64_t end_ns, uint32_t gpu)
{
    if (end_ns - start_ns >= MIN_GAP_NS)
        VEC_PUSH(&run->gaps, (struct gap){start_ns, end_ns, gpu});
}

static bool waits_for_unknown(const struct diagnosis *d, uint32_t call)
{
    return api_is_explicit_wait(kind_at(d, call)) &&
           call_ns(call_at(d, call)) - call_wait(d->m, call)->blocked_ns > UNEXPLAINED_NS;
}

/* The GPU that a bar shows to have been busy, or NONE. Work without a record may have run, and a
 * wait for work that the trace lacks shows that some did. */
static uint32_t busy_gpu(const struct charting *b, const struct draft *draft)
{
    if (draft->kind == BAR_CALL && waits_for_unknown(b->d, draft->source))
        return b->d->t->contexts.at[call_at(b->d, draft->source)->context].device;
    return draft->kind == BAR_HELD ? NONE : b->c->lanes.at[draft->track].gpu;
}

static void find_gaps(const struct charting *b, struct chart_run *run)
{
    VEC(struct gap) busy = {0};
    for (uint32_t i = 0; i < b->drafts.count; i++) {
        uint32_t gpu = busy_gpu(b, &b->drafts.at[i]);
        if (gpu != NONE)
            VEC_PUSH(&busy, (struct gap){run->moments[i].start_ns, run->moments[i].end_ns, gpu});
    }
    VEC_SORT(&busy, compare_gaps);
    int64_t free_ns = 0;
    for (uint32_t i = 0; i < busy.count; i++) {
        add_gap(run, free_ns, busy.at[i].start_ns, busy.at[i].gpu);
        free_ns = max64(free_ns, busy.at[i].end_ns);
        if (i + 1 == busy.count || busy.at[i + 1].gpu != busy.at[i].gpu) {
            add_gap(run, free_ns, run->end_ns, busy.at[i].gpu);
            free_ns = 0;
        }
    }
    free(busy.at);
}

void add_recorded_run(struct charting *b)
{
    struct chart_run run = {xcalloc(b->drafts.count, sizeof *run.moments),
                            .end_ns = b->d->t->end_ns};
    for (uint32_t i = 0; i < b->drafts.count; i++) {
        const struct draft *draft = &b->drafts.at[i];
        run.moments[i] = (struct moment){draft->start_ns, draft->end_ns, 0};
        if (draft->kind == BAR_CALL)
            run.moments[i].waited_ns = lost_in(b->d, draft->source);
        else if (draft->kind == BAR_HELD)
            run.moments[i].waited_ns = draft->end_ns - draft->start_ns;
    }
    find_gaps(b, &run);
    VEC_PUSH(&b->c->runs, run);
}

struct prediction {
    const struct diagnosis *d;
    const uint8_t *edits; /* by group */
    struct timeline timeline;
    int64_t end_ns;
};

static struct moment predicted_call(const struct prediction *p, uint32_t call)
{
    const struct diagnosis *d = p->d;
    struct moment m = {p->timeline.call_start_ns[call], p->timeline.call_end_ns[call], 0};
    bool is_fixed = d->fix_of[call] != NONE && p->edits[d->fix_of[call]] != EDIT_NONE;
    int64_t own_ns = call_ns(call_at(d, call)) - call_wait(d->m, call)->blocked_ns;
    m.waited_ns = m.end_ns - m.start_ns - (is_lost_whole(d, call) && !is_fixed ? 0 : own_ns);
    return m;
}

/* The ops of one launch, such as a graph's, keep their places within it. */
static struct moment predicted_work(const struct prediction *p, const struct draft *draft)
{
    uint32_t call = call_of_draft(p->d, draft), id = p->d->m->work_of[call];
    if (id == NONE) {
        int64_t moved_ns = p->timeline.call_start_ns[call] - call_at(p->d, call)->start_ns;
        return (struct moment){draft->start_ns + moved_ns, draft->end_ns + moved_ns, 0};
    }
    const struct node *node = &p->d->m->nodes.at[id];
    int64_t start_ns = p->timeline.node_start_ns[id], end_ns = p->timeline.node_end_ns[id];
    if (draft->kind == BAR_UNTIMED && draft->end_ns > node->end_ns)
        end_ns = draft->other == NONE ? p->end_ns : p->timeline.call_end_ns[draft->other];
    if (draft->kind == BAR_UNTIMED)
        return (struct moment){start_ns, end_ns, 0};
    double scale = (double)(end_ns - start_ns) / (double)max64(1, node->end_ns - node->start_ns);
    return (struct moment){start_ns + (int64_t)((double)(draft->start_ns - node->start_ns) * scale),
                           end_ns - (int64_t)((double)(node->end_ns - draft->end_ns) * scale), 0};
}

static struct moment predicted_hold(const struct prediction *p, const struct draft *draft)
{
    const struct node *node = &p->d->m->nodes.at[draft->source];
    const int64_t *end_ns = p->timeline.node_end_ns;
    int64_t until_ns = min64(p->timeline.node_start_ns[draft->source], end_ns[draft->other]);
    int64_t free_ns =
        max64(p->timeline.call_end_ns[node->call], node->before == NONE ? 0 : end_ns[node->before]);
    if (p->edits[group_of_hold(p->d, draft->source, draft->other)] || free_ns > until_ns)
        free_ns = until_ns;
    return (struct moment){free_ns, until_ns, until_ns - free_ns};
}

static struct moment predicted_moment(const struct prediction *p, const struct draft *draft)
{
    switch (draft->kind) {
    case BAR_RANGE:
        return (struct moment){0};
    case BAR_CALL:
        return predicted_call(p, draft->source);
    case BAR_HELD:
        return predicted_hold(p, draft);
    default:
        return predicted_work(p, draft);
    }
}

/* Readers search a lane by halving, so neither starts nor ends may ever go back. */
static struct moment in_order(struct moment m, struct moment before)
{
    m.start_ns = max64(m.start_ns, before.start_ns);
    m.end_ns = max64(m.start_ns, max64(m.end_ns, before.end_ns));
    m.waited_ns = max64(0, min64(m.waited_ns, m.end_ns - m.start_ns));
    return m;
}

static uint32_t add_prediction(struct charting *b, const uint8_t *edits)
{
    const struct diagnosis *d = b->d;
    struct prediction p = {.d = d, .edits = edits};
    p.end_ns = replay(d->m, &(struct scenario){.fix_of = d->fix_of, .edits = edits}, &p.timeline);
    struct chart_run run = {xcalloc(b->drafts.count, sizeof *run.moments), .end_ns = p.end_ns,
                            .gain_ns = max64(0, d->unchanged_ns - p.end_ns)};
    for (uint32_t i = 0; i < d->groups.count; i++)
        run.fixes += edits[i] != EDIT_NONE;
    for (uint32_t i = 0; i < b->drafts.count; i++) {
        bool follows = i && b->drafts.at[i - 1].track == b->drafts.at[i].track;
        run.moments[i] = in_order(predicted_moment(&p, &b->drafts.at[i]),
                                  follows ? run.moments[i - 1] : (struct moment){0});
    }
    timeline_free(&p.timeline);
    find_gaps(b, &run);
    return VEC_PUSH(&b->c->runs, run);
}

/* A fix that pays only together with others is shown with those. */
static uint32_t predict_group(struct charting *b, uint32_t group)
{
    const struct diagnosis *d = b->d;
    const struct group *g = &d->groups.at[group];
    uint8_t *edits = xcalloc(d->groups.count, 1);
    uint32_t fixes = 1 + g->pays_with.count, run = b->c->all_fixed;
    edits[group] = g->edit;
    for (uint32_t i = 0; i < g->pays_with.count; i++)
        edits[g->pays_with.at[i]] = d->groups.at[g->pays_with.at[i]].edit;
    if (fixes < b->c->runs.at[run].fixes)
        run = add_prediction(b, edits);
    free(edits);
    return run;
}

void add_predicted_runs(struct charting *b)
{
    const struct diagnosis *d = b->d;
    struct chart *c = b->c;
    uint8_t *edits = xcalloc(d->groups.count, 1);
    for (uint32_t i = 0; i < d->groups.count; i++)
        edits[i] = d->groups.at[i].edit;
    if (has_fix(d))
        c->all_fixed = add_prediction(b, edits);
    c->most_predicted =
        (uint32_t)min64(MAX_PREDICTED, max64(MIN_PREDICTED, PREDICTED_BARS / (c->bars.count + 1)));
    for (uint32_t i = 0, predicted = 0; i < c->features.count; i++)
        if (edits[c->features.at[i].group] != EDIT_NONE && predicted++ < c->most_predicted)
            c->features.at[i].run = predict_group(b, c->features.at[i].group);
    free(edits);
}

static int compare_depths(const void *left, const void *right)
{
    const struct depth *a = left, *b = right;
    return a->gpu != b->gpu ? compare64(a->gpu, b->gpu) : compare64(a->at_ns, b->at_ns);
}

/* A launch is in the queue from its return, or from its start on the GPU if that is sooner. */
void add_depths(struct charting *b)
{
    const struct diagnosis *d = b->d;
    struct chart *c = b->c;
    for (uint32_t id = 0; id < d->m->nodes.count; id++) {
        const struct node *node = &d->m->nodes.at[id];
        if (!(node->flags & NODE_TIMED))
            continue;
        const struct call *call = call_at(d, node->call);
        uint32_t gpu = gpu_of_stream(d->t, call->stream);
        VEC_PUSH(&c->depths, (struct depth){min64(call->end_ns, node->start_ns), gpu, 1});
        VEC_PUSH(&c->depths, (struct depth){node->end_ns, gpu, -1});
    }
    VEC_SORT(&c->depths, compare_depths);
    uint32_t kept = 0;
    int32_t operations = 0;
    for (uint32_t i = 0; i < c->depths.count; i++) {
        struct depth step = c->depths.at[i];
        step.operations = operations += step.operations;
        if (i + 1 == c->depths.count || compare_depths(&step, &c->depths.at[i + 1]))
            c->depths.at[kept++] = step;
    }
    c->depths.count = kept;
}
