/* Finds the strongest chain in one pass over the calls between its two ends.
 *
 * For each node and each thread, the pass keeps the best path by which it is known to come after
 * the first node. A path goes on from node to node by an edge, from a node to a thread that waits
 * for it, and from a thread to the work that it launches afterwards. */
#include "model/chain.h"

#include <stdlib.h>

/* The best path found so far. */
struct path {
    enum order_kind weakest; /* of all its links; ORDER_NONE if there is no path */
    enum order_kind last;    /* the kind of its last link */
    uint32_t from;           /* the node at which that link starts */
};

struct search {
    const struct model *m;
    uint32_t first_node;
    struct path *to_node; /* from first_node on */
    struct path *to_thread;
};

static struct path *path_to_node(const struct search *s, uint32_t node)
{
    return &s->to_node[node - s->first_node];
}

static struct path *path_to_thread_of(const struct search *s, uint32_t call)
{
    return &s->to_thread[s->m->trace->calls.at[call].thread];
}

/* Replaces *best with `prefix` and one more link, if that is stronger. */
static void offer(struct path *best, const struct path *prefix, enum order_kind link, uint32_t from)
{
    enum order_kind weakest = (enum order_kind)max64(prefix->weakest, link);

    if (weakest < best->weakest)
        *best = (struct path){.weakest = weakest, .last = link, .from = from};
}

static void follow_edges(struct search *s, uint32_t node)
{
    static const enum order_kind order_of_edge[] = {
        [EDGE_STREAM] = ORDER_STREAM,     [EDGE_EVENT] = ORDER_EVENT,
        [EDGE_LEGACY] = ORDER_LEGACY,     [EDGE_DEVICE] = ORDER_STREAM,
        [EDGE_INFERRED] = ORDER_INFERRED,
    };
    const struct graph *g = &s->m->graph;

    for (uint32_t e = g->first_edge[node]; e < g->first_edge[node + 1]; e++) {
        struct edge edge = g->edges.at[e];

        if (edge.from >= s->first_node)
            offer(path_to_node(s, node), path_to_node(s, edge.from), order_of_edge[edge.kind],
                  edge.from);
    }
}

/* The thread of call `index` waits for `node`. */
static void follow_wait(struct search *s, uint32_t index, uint32_t node)
{
    const struct call *call = &s->m->trace->calls.at[index];

    /* The waits of --pinpoint are whywait's, and the program cannot rely on them. */
    if (call->flags & CALL_PINPOINTED)
        return;

    enum order_kind kind = ORDER_HIDDEN_WAIT;
    if (api_is_explicit_wait(call_kind(s->m->trace, call)) || call->flags & CALL_POLLED)
        kind = ORDER_HOST_WAIT;
    offer(path_to_thread_of(s, index), path_to_node(s, node), kind, node);
}

static void follow_handovers(struct search *s, uint32_t call)
{
    const struct wait_info *wait = call_wait(s->m, call);

    for (uint32_t i = 0; i < wait->handovers; i++) {
        uint32_t from = s->m->handovers.at[wait->first_handover + i];
        const struct path *other = path_to_thread_of(s, from);

        offer(path_to_thread_of(s, call), other, ORDER_INFERRED, other->from);
    }
}

static void visit_call(struct search *s, uint32_t call)
{
    const struct wait_info *wait = call_wait(s->m, call);
    uint32_t work = s->m->work_of[call];

    follow_handovers(s, call);

    if (wait->sync_node != NONE && wait->sync_node > s->first_node) {
        follow_edges(s, wait->sync_node);
        follow_wait(s, call, wait->sync_node);
    }

    /* Work comes after all that its thread has waited for. */
    if (work != NONE) {
        const struct path *thread = path_to_thread_of(s, call);

        follow_edges(s, work);
        offer(path_to_node(s, work), thread, thread->last, thread->from);
    }

    if (wait->scope == WAIT_OWN)
        follow_wait(s, call, work);
}

/* The last link of the path to `node`. If that is a wait, it names the call that waited. */
static struct link last_link(const struct search *s, uint32_t node)
{
    const struct path *path = path_to_node(s, node);

    if (path->last == ORDER_HOST_WAIT || path->last == ORDER_HIDDEN_WAIT)
        node = path->from;
    return (struct link){.kind = path->last, .call = s->m->nodes.at[node].call};
}

/* A run of links along one stream is shown as one. The link from a stream to a sync node is not
 * shown, since the wait itself is. */
static bool is_implied(const struct chain *chain, const struct node *node, struct link link)
{
    if (link.kind != ORDER_STREAM)
        return false;
    if (node->flags & NODE_SYNC)
        return true;
    return chain->links.count && chain->links.at[chain->links.count - 1].kind == ORDER_STREAM;
}

static void reverse(struct link *links, uint32_t count)
{
    for (uint32_t i = 0; i < count / 2; i++) {
        struct link swapped = links[i];

        links[i] = links[count - 1 - i];
        links[count - 1 - i] = swapped;
    }
}

static void collect_links(const struct search *s, uint32_t last_node, struct chain *chain)
{
    for (uint32_t node = last_node; node != s->first_node; node = path_to_node(s, node)->from) {
        struct link link = last_link(s, node);

        if (!is_implied(chain, &s->m->nodes.at[node], link))
            VEC_PUSH(&chain->links, link);
    }

    reverse(chain->links.at, chain->links.count);
}

static struct path *new_paths(size_t count)
{
    struct path *paths = xmalloc(count * sizeof *paths);

    for (size_t i = 0; i < count; i++)
        paths[i] = (struct path){.weakest = ORDER_NONE, .last = ORDER_NONE, .from = NONE};
    return paths;
}

struct chain chain_between(const struct model *m, uint32_t from, uint32_t to)
{
    uint32_t first_node = m->work_of[from];
    uint32_t last_node = m->work_of[to];
    if (last_node < first_node)
        return (struct chain){.weakest = ORDER_NONE};

    struct search s = {
        .m = m,
        .first_node = first_node,
        .to_node = new_paths(last_node - first_node + 1),
        .to_thread = new_paths(m->trace->threads.count),
    };
    path_to_node(&s, first_node)->weakest = ORDER_STREAM;

    uint32_t last_position = call_driver_position(m, to);
    for (uint32_t nth = call_driver_position(m, from); nth <= last_position; nth++)
        visit_call(&s, call_in_driver_order(m, nth));

    struct chain chain = {.weakest = path_to_node(&s, last_node)->weakest};
    if (chain.weakest != ORDER_NONE)
        collect_links(&s, last_node, &chain);

    free(s.to_node);
    free(s.to_thread);
    return chain;
}
