/* CUDA's ordering rules. Each node gets edges only from what is new since the last node of its
 * kind, so there are about as many edges as nodes.
 *
 * Calls of different threads are taken in the order of their starts, which need not be the order
 * in which the driver took them. So an edge that the recording contradicts is moved back along its
 * stream to the last node that it allows. */
#include <stdlib.h>

#include "model/build.h"

enum { LONGEST_WALK = 2048 }; /* twice what a queue holds */

typedef VEC(uint32_t) stream_list;

/* Those that take in all that is new in several streams at once. */
enum joiner { LEGACY_WORK, LEGACY_WAIT, DEVICE_WAIT, JOINER_COUNT };

struct stream_state {
    uint32_t tail;
    bool is_new[JOINER_COUNT];
};

struct context_state {
    uint32_t last[JOINER_COUNT];
    stream_list new[JOINER_COUNT];
};

struct linker {
    struct graph *g;
    const struct model *m;
    const struct trace *t;
    bool is_recording;
    uint64_t broken_orders;
    struct stream_state *streams;
    struct context_state *contexts;
    struct map events; /* the node of each event's last record */

    /* The node being linked, and by when what precedes it must have ended. */
    struct node *node;
    int64_t deadline_ns;
};

/* Work that a thread was still handing over when our call began has no place in line yet. */
static void check_order(struct linker *l, const struct node *from)
{
    const struct call *call = &l->t->calls.at[l->node->call];
    bool is_gate = l->node->flags & NODE_SYNC;
    if (!(from->flags & NODE_TIMED) || !(is_gate || l->node->flags & NODE_TIMED) ||
        l->t->calls.at[from->call].end_ns > call->start_ns ||
        call->flags & (CALL_UNFINISHED | CALL_POLLED_MANY))
        return;
    l->broken_orders += from->end_ns > (is_gate ? l->deadline_ns : l->node->start_ns + 2 * US);
}

/* Returns whether the edge could stay where it was put. */
static bool add_edge(struct linker *l, uint32_t from, enum edge_kind kind)
{
    const struct node *nodes = l->m->nodes.at;
    uint32_t wanted = from;
    if (from != NONE && l->is_recording)
        check_order(l, &nodes[from]);
    for (int walked = 0; from != NONE && nodes[from].end_ns > l->deadline_ns; walked++)
        from = walked < LONGEST_WALK ? nodes[from].before : NONE;
    if (from != NONE)
        VEC_PUSH(&l->g->edges, (struct edge){from, kind});
    return from == wanted;
}

/* Follows the last node of this kind, and the streams that have had work since. */
static void join(struct linker *l, struct context_state *c, enum joiner joiner)
{
    enum edge_kind kind = joiner == DEVICE_WAIT ? EDGE_DEVICE : EDGE_LEGACY;
    stream_list *list = &c->new[joiner];
    uint32_t kept = 0;
    if (joiner != LEGACY_WORK) /* which follows its own stream anyway */
        add_edge(l, c->last[joiner], EDGE_DEVICE);
    for (uint32_t i = 0; i < list->count; i++) {
        struct stream_state *s = &l->streams[list->at[i]];
        if (add_edge(l, s->tail, kind))
            s->is_new[joiner] = false;
        else
            list->at[kept++] = list->at[i];
    }
    list->count = kept;
    c->last[joiner] = (uint32_t)(l->node - l->m->nodes.at);
}

static bool is_blocking(enum stream_kind kind)
{
    return kind == STREAM_BLOCKING || kind == STREAM_PER_THREAD;
}

/* What work put into the call's stream now would have to follow. */
static void follow_stream(struct linker *l, const struct call *call, bool is_apart)
{
    struct context_state *c = &l->contexts[call->context];
    enum stream_kind kind = l->t->streams.at[call->stream].kind;
    uint32_t tail = l->streams[call->stream].tail, legacy_tail = c->last[LEGACY_WORK];
    add_edge(l, tail, EDGE_STREAM);
    if (kind == STREAM_LEGACY && !is_apart)
        join(l, c, l->node->flags & NODE_SYNC ? LEGACY_WAIT : LEGACY_WORK);
    else if (is_blocking(kind) && legacy_tail != NONE && (tail == NONE || legacy_tail > tail))
        add_edge(l, legacy_tail, EDGE_LEGACY);
}

static void link_gate(struct linker *l, const struct call *call, bool is_apart)
{
    enum wait_scope scope = call_wait(l->m, l->node->call)->scope;
    l->deadline_ns = call->flags & CALL_UNFINISHED ? INT64_MAX : call->end_ns + slack_ns(call);
    if (scope == WAIT_EVENT)
        add_edge(l, map_get(&l->events, call_object(l->t, call)), EDGE_EVENT);
    else if (scope == WAIT_DEVICE)
        join(l, &l->contexts[call->context], DEVICE_WAIT);
    else if (call_kind(l->t, call) == API_COPY ||
             l->t->streams.at[call->stream].kind == STREAM_LEGACY)
        follow_stream(l, call, is_apart);
    else
        add_edge(l, l->streams[call->stream].tail, EDGE_STREAM);
}

static void link_work(struct linker *l, const struct call *call, uint32_t id, bool is_apart)
{
    struct context_state *c = &l->contexts[call->context];
    struct stream_state *s = &l->streams[call->stream];
    enum stream_kind kind = l->t->streams.at[call->stream].kind;
    /* By its end, since a kernel may be allowed to start before the one ahead has finished. */
    l->deadline_ns = l->node->flags & NODE_TIMED ? l->node->end_ns : INT64_MAX;
    follow_stream(l, call, is_apart);
    if (call_kind(l->t, call) == API_STREAM_WAIT && call_object(l->t, call))
        add_edge(l, map_get(&l->events, call_object(l->t, call)), EDGE_EVENT);
    else if (call_kind(l->t, call) == API_EVENT_RECORD)
        map_set(&l->events, call_object(l->t, call), id);
    if (l->is_recording)
        l->node->before = s->tail;
    else
        add_edge(l, map_get(&l->m->inferred, id), EDGE_INFERRED);
    s->tail = id;
    for (enum joiner joiner = is_blocking(kind) ? 0 : DEVICE_WAIT; joiner < JOINER_COUNT;
         joiner++) {
        if (!s->is_new[joiner])
            VEC_PUSH(&c->new[joiner], call->stream);
        s->is_new[joiner] = true;
    }
}

/* Until find_timing() knows better, what has no record takes no time. */
static void time_by_neighbours(struct linker *l, const struct call *call, uint32_t id)
{
    uint32_t last;
    int64_t ready_ns = model_ready_ns(l->m, l->g, NULL, id, &last);
    if (l->node->flags & NODE_TIMED)
        l->node->start_ns = min64(max64(l->node->start_ns, ready_ns), l->node->end_ns);
    else
        l->node->start_ns = l->node->end_ns =
            l->node->flags & NODE_SYNC ? ready_ns : max64(ready_ns, call->start_ns);
}

/* Returns the number of orders that the recording breaks. */
static uint64_t link_all(struct graph *g, const struct model *m, bool is_recording,
                         legacy_test *is_apart, const void *closure)
{
    const struct trace *t = m->trace;
    struct linker l = {g,
                       m,
                       t,
                       is_recording,
                       .streams = xcalloc(t->streams.count, sizeof *l.streams),
                       .contexts = xcalloc(t->contexts.count, sizeof *l.contexts)};
    for (uint32_t i = 0; i < t->streams.count; i++)
        l.streams[i].tail = NONE;
    for (uint32_t i = 0; i < t->contexts.count; i++)
        for (enum joiner joiner = 0; joiner < JOINER_COUNT; joiner++)
            l.contexts[i].last[joiner] = NONE;
    *g = (struct graph){.first_edge = xcalloc(m->nodes.count + 1, sizeof *g->first_edge)};
    for (uint32_t id = 0; id < m->nodes.count; id++) {
        l.node = &m->nodes.at[id];
        const struct call *call = &t->calls.at[l.node->call];
        bool apart = is_apart && is_apart(closure, l.node->call);
        if (l.node->flags & NODE_SYNC)
            link_gate(&l, call, apart);
        else
            link_work(&l, call, id, apart);
        g->first_edge[id + 1] = g->edges.count;
        if (l.is_recording)
            time_by_neighbours(&l, call, id);
    }
    for (uint32_t i = 0; i < t->contexts.count; i++)
        for (enum joiner joiner = 0; joiner < JOINER_COUNT; joiner++)
            free(l.contexts[i].new[joiner].at);
    free(l.streams);
    free(l.contexts);
    map_free(&l.events);
    return l.broken_orders;
}

void graph_link(struct model *m)
{
    m->broken_orders = link_all(&m->graph, m, true, NULL, NULL);
    for (uint32_t e = 0; e < m->graph.edges.count; e++)
        m->has_legacy_edges |= m->graph.edges.at[e].kind == EDGE_LEGACY;
}

static void index_successors(struct graph *g, uint32_t node_count)
{
    g->first_after = xcalloc(node_count + 2, sizeof *g->first_after);
    g->after = new_indices(g->edges.count);
    uint32_t *next = g->first_after + 1; /* counted on from each start, it ends as the next start */
    for (uint32_t e = 0; e < g->edges.count; e++)
        next[g->edges.at[e].from + 1]++;
    for (uint32_t id = 0; id < node_count; id++)
        next[id + 1] += next[id];
    for (uint32_t id = 0; id < node_count; id++)
        for (uint32_t e = g->first_edge[id]; e < g->first_edge[id + 1]; e++)
            g->after[next[g->edges.at[e].from]++] = id;
}

void graph_relink(struct graph *g, const struct model *m, legacy_test *is_apart,
                  const void *closure)
{
    link_all(g, m, false, is_apart, closure);
    index_successors(g, m->nodes.count);
}

/* Work without a record has since been given a length, which can move an edge. */
void graph_complete(struct model *m)
{
    if (m->inferred.used || m->has_untimed) {
        graph_free(&m->graph);
        link_all(&m->graph, m, false, NULL, NULL);
    }
    index_successors(&m->graph, m->nodes.count);
}

void graph_free(struct graph *g)
{
    free(g->edges.at);
    free(g->first_edge);
    free(g->first_after);
    free(g->after);
}
