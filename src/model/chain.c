/* One pass over the calls between the two, which keeps for each node and each thread the firmest
 * way in which it is known to come after the first. */
#include "model/chain.h"

#include <stdlib.h>

struct reach {
    enum bond frailest; /* BOND_NONE if not reached */
    enum bond last;
    uint32_t from; /* a node */
};

struct search {
    const struct model *m;
    uint32_t first; /* the node at which `nodes` begins */
    struct reach *nodes, *threads;
};

static void improve(struct reach *reach, enum bond so_far, enum bond bond, uint32_t from)
{
    enum bond frailest = so_far > bond ? so_far : bond;
    if (frailest < reach->frailest)
        *reach = (struct reach){frailest, bond, from};
}

static void reach_node(struct search *s, uint32_t node)
{
    static const enum bond bonds[] = {[EDGE_STREAM] = BOND_STREAM,
                                      [EDGE_EVENT] = BOND_EVENT,
                                      [EDGE_LEGACY] = BOND_LEGACY,
                                      [EDGE_DEVICE] = BOND_STREAM,
                                      [EDGE_INFERRED] = BOND_INFERRED};
    const struct graph *g = &s->m->graph;
    for (uint32_t e = g->first_edge[node]; e < g->first_edge[node + 1]; e++) {
        struct edge edge = g->edges.at[e];
        if (edge.from >= s->first)
            improve(&s->nodes[node - s->first], s->nodes[edge.from - s->first].frailest,
                    bonds[edge.kind], edge.from);
    }
}

static void wait_at(struct search *s, uint32_t index, uint32_t node)
{
    const struct call *call = &s->m->trace->calls.at[index];
    bool is_deliberate =
        api_is_explicit_wait(call_kind(s->m->trace, call)) || call->flags & CALL_POLLED;
    if (!(call->flags & CALL_PINPOINTED))
        improve(&s->threads[call->thread], s->nodes[node - s->first].frailest,
                is_deliberate ? BOND_HOST_WAIT : BOND_HIDDEN_WAIT, node);
}

static void take_handovers(struct search *s, uint32_t index)
{
    const struct model *m = s->m;
    const struct step *step = call_step(m, index);
    for (uint32_t i = 0; i < step->handovers; i++) {
        uint32_t from = m->handovers.at[step->first_handover + i];
        const struct reach *other = &s->threads[m->trace->calls.at[from].thread];
        improve(&s->threads[m->trace->calls.at[index].thread], other->frailest, BOND_INFERRED,
                other->from);
    }
}

static void visit(struct search *s, uint32_t index)
{
    const struct step *step = call_step(s->m, index);
    uint32_t work = s->m->work_of[index];
    const struct reach *thread = &s->threads[s->m->trace->calls.at[index].thread];
    take_handovers(s, index);
    if (step->gate != NONE && step->gate > s->first) {
        reach_node(s, step->gate);
        wait_at(s, index, step->gate);
    }
    if (work != NONE) {
        reach_node(s, work);
        improve(&s->nodes[work - s->first], thread->frailest, thread->last, thread->from);
    }
    if (step->scope == WAIT_OWN)
        wait_at(s, index, work);
}

/* A node reached through a wait brings that wait into the chain; steps along one stream merge. */
static void trace_back(const struct search *s, uint32_t node, struct chain *chain)
{
    for (; node != s->first; node = s->nodes[node - s->first].from) {
        const struct reach *reach = &s->nodes[node - s->first];
        bool by_wait = reach->last == BOND_HOST_WAIT || reach->last == BOND_HIDDEN_WAIT;
        struct link link = {reach->last, s->m->nodes.at[by_wait ? reach->from : node].call};
        bool repeats = chain->links.count &&
                       chain->links.at[chain->links.count - 1].bond == link.bond &&
                       link.bond == BOND_STREAM;
        bool is_part_of_wait = s->m->nodes.at[node].flags & NODE_GATE && link.bond == BOND_STREAM;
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
        all[i] = (struct reach){BOND_NONE, BOND_NONE, NONE};
    return all;
}

struct chain chain_between(const struct model *m, uint32_t from, uint32_t to)
{
    uint32_t first = m->work_of[from], last = m->work_of[to];
    struct search s = {m, first, unreached(last - first + 1), unreached(m->trace->threads.count)};
    s.nodes[0].frailest = BOND_STREAM;
    for (uint32_t i = from; i <= to; i++)
        visit(&s, i);
    struct chain chain = {.frailest = s.nodes[last - first].frailest};
    if (chain.frailest != BOND_NONE)
        trace_back(&s, last, &chain);
    free(s.nodes);
    free(s.threads);
    return chain;
}
