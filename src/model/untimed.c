/* Untimed work shows only by what it delays. If a stream runs kernel A, a host function and kernel
 * B, and B starts 5 ms after A has ended, then the host function took those 5 ms.
 *
 * A pass backwards carries each such delay to the untimed work before it. A pass forwards then sets
 * the times. Work is never stretched past the start of anything that follows it. */
#include "model/untimed.h"

#include <stdlib.h>

#include "model/timing.h"
#include "model/work.h"

/* What the nodes after a node tell about its end. 0 stands for "nothing". */
struct end_bounds {
    int64_t evident_ns; /* one of them was delayed until then */
    int64_t latest_ns;  /* one of them had started by then */
};

/* When a timed node started, or a wait returned, if that is too late to be explained by what is
 * known to precede it. Otherwise 0. */
static int64_t delayed_until_ns(const struct model *m, uint32_t id)
{
    const struct node *node = &m->nodes.at[id];
    const struct call *call = &m->trace->calls.at[node->call];
    bool is_after_function = host_function_before(m, id) != NONE;
    int64_t seen_ns;

    /* A call such as a free has work of its own, so its late return is evidence only of work that
     * is sure to take time. */
    if (node->flags & NODE_TIMED)
        seen_ns = node->start_ns;
    else if (api_is_explicit_wait(call_kind(m->trace, call)) || call->flags & CALL_UNFINISHED ||
             is_after_function)
        seen_ns = call->end_ns;
    else
        return 0;

    int64_t ready_ns = max64(node_ready_ns(m, id), call_start_ns(m, node->call));
    if (seen_ns - ready_ns <= (is_after_function ? HOST_FUNCTION_DELAY_NS : SIGNIFICANT_DELAY_NS))
        return 0;
    return seen_ns;
}

/* What a node tells about the ends of its predecessors, given the bounds on its own end. */
static struct end_bounds bounds_for_predecessors(const struct model *m, uint32_t id,
                                                 struct end_bounds own)
{
    const struct node *node = &m->nodes.at[id];

    if (node->flags & NODE_TIMED)
        return (struct end_bounds){.evident_ns = delayed_until_ns(m, id),
                                   .latest_ns = node->start_ns};
    if (node->flags & NODE_SYNC)
        return (struct end_bounds){.evident_ns = delayed_until_ns(m, id),
                                   .latest_ns = m->trace->calls.at[node->call].end_ns};

    /* If several untimed pieces run in a row, nothing tells how they shared the delay. The last one
     * gets all of it, and passes none back. */
    if (node->flags & NODE_HAS_DURATION)
        return (struct end_bounds){.latest_ns = own.latest_ns};

    /* An event's record, or a stream's wait for one, takes no time. */
    return own;
}

static void tighten(struct end_bounds *bounds, struct end_bounds by)
{
    bounds->evident_ns = max64(bounds->evident_ns, by.evident_ns);

    if (by.latest_ns && (!bounds->latest_ns || by.latest_ns < bounds->latest_ns))
        bounds->latest_ns = by.latest_ns;
}

static void set_times(struct model *m, uint32_t id, struct end_bounds bounds)
{
    struct node *node = &m->nodes.at[id];

    node->start_ns = max64(node->start_ns, node_ready_ns(m, id));
    node->end_ns = node->start_ns;

    /* If another successor started before the delay was over, this node did not cause it. */
    if (node->flags & NODE_HAS_DURATION && bounds.evident_ns <= bounds.latest_ns)
        node->end_ns = max64(node->start_ns, bounds.evident_ns);
}

void stretch_untimed_work(struct model *m)
{
    if (!m->has_untimed)
        return;

    const struct graph *g = &m->graph;
    struct end_bounds *bounds = xcalloc(m->nodes.count, sizeof *bounds);

    for (uint32_t id = m->nodes.count; id-- > 0;) {
        struct end_bounds passed_back = bounds_for_predecessors(m, id, bounds[id]);

        for (uint32_t e = g->first_edge[id]; e < g->first_edge[id + 1]; e++)
            tighten(&bounds[g->edges.at[e].from], passed_back);
    }

    for (uint32_t id = 0; id < m->nodes.count; id++)
        if (!(m->nodes.at[id].flags & NODE_TIMED))
            set_times(m, id, bounds[id]);

    free(bounds);
}
