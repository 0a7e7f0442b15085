/* Splits recorded times into the parts that a replay keeps and the parts that it works out anew.
 *
 * Of two things that a start or a return follows, only the later shows its true delay. The other's
 * is the usual one, cut down to what the recording allows. */
#include <stdlib.h>

#include "model/build.h"
#include "model/heap.h"

#define USUAL_LATENCY_NS (5 * US) /* from a launch to its start on an idle GPU */
#define USUAL_GAP_NS (1 * US)     /* between kernels that queue */
#define SIGNIFICANT_DELAY_NS (50 * US)
#define STRANGE_DELAY_NS (500 * US)

static int64_t clamp(int64_t ns, int64_t most_ns)
{
    return max64(0, min64(ns, most_ns));
}

/* A call that waits hands its work over afterwards. */
static int64_t handed_over_ns(const struct model *m, const struct node *node)
{
    const struct wait_info *step = call_wait(m, node->call);
    int64_t ns = m->trace->calls.at[node->call].start_ns;
    if (step->block_reason == BLOCK_QUEUE_FULL && step->ahead != NONE)
        return max64(ns, m->nodes.at[step->ahead].end_ns);
    return step->sync_node == NONE ? ns : max64(ns, m->nodes.at[step->sync_node].end_ns);
}

/* By when what precedes a node had ended, if that is what evidently delayed it; else 0. */
static int64_t telling_bound_ns(const struct model *m, uint32_t id)
{
    const struct node *node = &m->nodes.at[id];
    const struct call *call = &m->trace->calls.at[node->call];
    uint32_t last;
    int64_t ready_ns = max64(model_ready_ns(m, &m->graph, NULL, id, &last), call->start_ns);
    bool is_pure_wait =
        api_is_explicit_wait(call_kind(m->trace, call)) || call->flags & CALL_UNFINISHED;
    int64_t seen_ns = node->flags & NODE_TIMED ? node->start_ns : is_pure_wait ? call->end_ns : 0;
    return seen_ns - ready_ns > SIGNIFICANT_DELAY_NS ? seen_ns : 0;
}

/* Host functions, and work whose record is lost, get the delay that they evidently caused. */
static void stretch_untimed(struct model *m)
{
    const struct graph *g = &m->graph;
    int64_t *until_ns = xcalloc(m->nodes.count, sizeof *until_ns);
    int64_t *limit_ns = xcalloc(m->nodes.count, sizeof *limit_ns); /* 0 for none */
    for (uint32_t id = m->nodes.count; id-- > 0;) {
        const struct node *node = &m->nodes.at[id];
        int64_t until = until_ns[id], limit = limit_ns[id];
        if (node->flags & (NODE_TIMED | NODE_SYNC)) {
            until = telling_bound_ns(m, id);
            limit =
                node->flags & NODE_SYNC ? m->trace->calls.at[node->call].end_ns : node->start_ns;
        } else if (node->flags & NODE_HAS_DURATION) {
            until = 0; /* the last of several takes it all */
        }
        for (uint32_t e = g->first_edge[id]; e < g->first_edge[id + 1]; e++) {
            uint32_t from = g->edges.at[e].from;
            until_ns[from] = max64(until_ns[from], until);
            if (limit && (!limit_ns[from] || limit < limit_ns[from]))
                limit_ns[from] = limit;
        }
    }
    for (uint32_t id = 0, last; id < m->nodes.count; id++) {
        struct node *node = &m->nodes.at[id];
        if (node->flags & NODE_TIMED)
            continue;
        node->start_ns = node->end_ns =
            max64(node->start_ns, model_ready_ns(m, g, NULL, id, &last));
        if (node->flags & NODE_HAS_DURATION && until_ns[id] <= limit_ns[id])
            node->end_ns = max64(node->start_ns, until_ns[id]);
    }
    free(until_ns);
    free(limit_ns);
}

/* Work that was launched earlier and ended just before `id` started. */
static uint32_t just_before(const struct model *m, const heap *ends, uint32_t id)
{
    if (!ends->count)
        return NONE;
    int64_t start_ns = m->nodes.at[id].start_ns;
    uint32_t low = VEC_BELOW(ends, ns, start_ns + 1);
    for (int tried = 0;
         tried < 8 && low-- > 0 && start_ns - ends->at[low].ns < SIGNIFICANT_DELAY_NS; tried++)
        if (ends->at[low].node < id)
            return ends->at[low].node;
    return NONE;
}

/* `ends` is empty unless the trace lacks the events by which streams wait for each other. */
static void time_node(struct model *m, uint32_t id, int64_t crowded_until_ns, const heap *ends)
{
    struct node *node = &m->nodes.at[id];
    uint32_t last;
    int64_t ready_ns = model_ready_ns(m, &m->graph, NULL, id, &last),
            given_ns = handed_over_ns(m, node);
    bool is_late = node->start_ns - max64(ready_ns, given_ns) > SIGNIFICANT_DELAY_NS;
    uint32_t inferred = is_late ? just_before(m, ends, id) : NONE;
    if (inferred != NONE) {
        map_set(&m->inferred, id, inferred);
        ready_ns = max64(ready_ns, m->nodes.at[inferred].end_ns);
    }
    int64_t latency_ns = node->start_ns - given_ns, gap_ns = node->start_ns - ready_ns;
    node->delay_ns = clamp(latency_ns, USUAL_LATENCY_NS);
    node->usual_ns = (uint16_t)clamp(gap_ns, USUAL_GAP_NS);
    /* Work can start no sooner than its call has got to it, which may be late in the call. */
    int64_t returned_ns = call_wait(m, node->call)->scope == WAIT_OWN
                              ? given_ns
                              : m->trace->calls.at[node->call].end_ns;
    if (crowded_until_ns > max64(ready_ns, given_ns) &&
        node->start_ns - crowded_until_ns < SIGNIFICANT_DELAY_NS)
        return;
    if (given_ns + USUAL_LATENCY_NS >= ready_ns ||
        (returned_ns > ready_ns && gap_ns > 2 * USUAL_GAP_NS)) {
        node->delay_ns = max64(0, latency_ns);
    } else {
        node->flags |= NODE_QUEUED;
        node->usual_ns = (uint16_t)node->delay_ns;
        node->delay_ns = max64(0, gap_ns);
    }
    int64_t delay_ns = node->start_ns - max64(ready_ns, returned_ns);
    m->unexplained_ns += delay_ns > STRANGE_DELAY_NS ? delay_ns : 0;
}

static void time_step(struct model *m, uint32_t index)
{
    const struct call *call = &m->trace->calls.at[index];
    struct wait_info *step = own_step(m, index);
    uint32_t last, at = call_waits_at(m, index);
    int64_t awaited_ns = 0;
    if (step->block_reason == BLOCK_QUEUE_FULL) {
        awaited_ns = step->ahead == NONE ? 0 : m->nodes.at[step->ahead].end_ns;
        step->blocked_ns = max64(0, call_ns(call) - m->profile.launch_ns);
    } else if (at != NONE) {
        const struct node *node = &m->nodes.at[at];
        awaited_ns = node->end_ns;
        step->blocked_ns = model_ready_ns(m, &m->graph, NULL, at, &last) - call->start_ns;
        if (step->block_reason == BLOCK_SYNC_LAUNCH)
            step->blocked_ns = max64(0, step->blocked_ns) + node->end_ns - node->start_ns;
        step->blocked_ns = clamp(step->blocked_ns, call_ns(call));
    }
    step->tail_ns = awaited_ns > call->start_ns ? max64(0, call->end_ns - awaited_ns)
                                                : min64(call_ns(call), USUAL_TAIL_NS);
    if (step->block_reason == BLOCK_QUEUE_FULL && awaited_ns <= call->start_ns)
        step->tail_ns = call->end_ns - awaited_ns;
}

void find_timing(struct model *m)
{
    heap ends = {0};
    for (uint32_t id = 0; id < m->nodes.count && !(m->trace->evidence & SHOWS_ARGUMENTS); id++)
        if (m->nodes.at[id].flags & NODE_TIMED)
            VEC_PUSH(&ends, (struct due){m->nodes.at[id].end_ns, id});
    VEC_SORT(&ends, compare_dues);
    if (m->has_untimed)
        stretch_untimed(m);
    int64_t *crowded_until_ns = xcalloc(m->nodes.count, sizeof *crowded_until_ns);
    find_shares(m, crowded_until_ns);
    for (uint32_t id = 0; id < m->nodes.count; id++)
        if (m->nodes.at[id].flags & NODE_TIMED)
            time_node(m, id, crowded_until_ns[id], &ends);
    for (uint32_t i = 0; i < m->trace->calls.count; i++)
        if (call_wait(m, i)->block_reason != BLOCK_NONE)
            time_step(m, i);
    free(crowded_until_ns);
    free(ends.at);
}
