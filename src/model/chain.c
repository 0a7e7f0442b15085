/* One pass over the calls between the two, which keeps for each node and each thread the firmest
 * way in which it is known to come after the first. */
#include "model/chain.h"

#include <stdlib.h>

struct reach {
    enum order_kind weakest; /* ORDER_NONE if not reached */
    enum order_kind last;
    uint32_t from; /* a node */
};

struct search {
    const struct model *m;
    uint32_t first; /* the node at which `nodes` begins */
    struct reach *nodes, *threads;
};

static void improve(struct reach *reach, enum order_kind so_far, enum order_kind bond,
                    uint32_t from)
{
    enum order_kind weakest = so_far > bond ? so_far : bond;
    if (weakest < reach->weakest)
        *reach = (struct reach){weakest, bond, from};
}

static void reach_node(struct search *s, uint32_t node)
{
    static const enum order_kind bonds[] = {[EDGE_STREAM] = ORDER_STREAM,
                                            [EDGE_EVENT] = ORDER_EVENT,
                                            [EDGE_LEGACY] = ORDER_LEGACY,
                                            [EDGE_DEVICE] = ORDER_STREAM,
                                            [EDGE_INFERRED] = ORDER_INFERRED};
    const struct graph *g = &s->m->graph;
    for (uint32_t e = g->first_edge[node]; e < g->first_edge[node + 1]; e++) {
        struct edge edge = g->edges.at[e];
        if (edge.from >= s->first)
            improve(&s->nodes[node - s->first], s->nodes[edge.from - s->first].weakest,
                    bonds[edge.kind], edge.from);
    }
}

static void wait_at(struct search *s, uint32_t index, uint32_t node)
{
    const struct call *call = &s->m->trace->calls.at[index];
    bool is_deliberate =
        api_is_explicit_wait(call_kind(s->m->trace, call)) || call->flags & CALL_POLLED;
    if (!(call->flags & CALL_PINPOINTED))
        improve(&s->threads[call->thread], s->nodes[node - s->first].weakest,
                is_deliberate ? ORDER_HOST_WAIT : ORDER_HIDDEN_WAIT, node);
}

static void take_handovers(struct search *s, uint32_t index)
{
    const struct model *m = s->m;
    const struct wait_info *step = call_wait(m, index);
    for (uint32_t i = 0; i < step->handovers; i++) {
        uint32_t from = m->handovers.at[step->first_handover + i];
        const struct reach *other = &s->threads[m->trace->calls.at[from].thread];
        improve(&s->threads[m->trace->calls.at[index].thread], other->weakest, ORDER_INFERRED,
                other->from);
    }
}

static void visit(struct search *s, uint32_t index)
{
    const struct wait_info *step = call_wait(s->m, index);
    uint32_t work = s->m->work_of[index];
    const struct reach *thread = &s->threads[s->m->trace->calls.at[index].thread];
    take_handovers(s, index);
    if (step->sync_node != NONE && step->sync_node > s->first) {
        reach_node(s, step->sync_node);
        wait_at(s, index, step->sync_node);
    }
    if (work != NONE) {
        reach_node(s, work);
        improve(&s->nodes[work - s->first], thread->weakest, thread->last, thread->from);
    }
    if (step->scope == WAIT_OWN)
        wait_at(s, index, work);
}

/* A node reached through a wait brings that wait into the chain; steps along one stream merge. */
static void trace_back(const struct search *s, uint32_t node, struct chain *chain)
{
    for (; node != s->first; node = s->nodes[node - s->first].from) {
        const struct reach *reach = &s->nodes[node - s->first];
        bool by_wait = reach->last == ORDER_HOST_WAIT || reach->last == ORDER_HIDDEN_WAIT;
        struct link link = {reach->last, s->m->nodes.at[by_wait ? reach->from : node].call};
        bool repeats = chain->links.count &&
                       chain->links.at[chain->links.count - 1].kind == link.kind &&
                       link.kind == ORDER_STREAM;
        bool is_part_of_wait = s->m->nodes.at[node].flags & NODE_SYNC && link.kind == ORDER_STREAM;
        if (!repeats && !is_part_of_wait)
            VEC_PUSH(&chain->links, link);
    }
    for (uint32_t i = 0, j = chain->links.count; i + 1 < j--; i++) {
        struct link first = chain->links.at[i];
        chain->links.at[i] = chain->links.at[j];
        chain->links.at[j] = first;
    }
}

static struct reach *unreached(size_t count)
{
    struct reach *all = xmalloc(count * sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = (struct reach){ORDER_NONE, ORDER_NONE, NONE};
    return all;
}

struct chain chain_between(const struct model *m, uint32_t from, uint32_t to)
{
    uint32_t first = m->work_of[from], last = m->work_of[to];
    struct search s = {m, first, unreached(last - first + 1), unreached(m->trace->threads.count)};
    s.nodes[0].weakest = ORDER_STREAM;
    for (uint32_t i = from; i <= to; i++)
        visit(&s, i);
    struct chain chain = {.weakest = s.nodes[last - first].weakest};
    if (chain.weakest != ORDER_NONE)
        trace_back(&s, last, &chain);
    free(s.nodes);
    free(s.threads);
    return chain;
}
