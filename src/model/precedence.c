/* Walks back from the later node until it meets the earlier one's stream. */
#include "model/precedence.h"

#include <stdlib.h>

/* An event or the legacy stream orders work within a few nodes. The limit keeps the time linear. */
enum { MAX_SEARCHED_NODES = 256 };

enum precedence precedence_of(struct precedence_search *s, uint32_t earlier, uint32_t later)
{
    const struct model *m = s->m;
    const struct graph *g = &m->graph;
    uint32_t stream = model_call(m, m->nodes.at[earlier].call)->stream;

    if (!s->seen_in)
        s->seen_in = xcalloc(m->nodes.count, sizeof *s->seen_in);
    s->searches++;
    s->todo.count = 0;
    if (later >= earlier)
        VEC_PUSH(&s->todo, later);

    for (uint32_t next = 0; next < s->todo.count; next++) {
        uint32_t id = s->todo.at[next];
        const struct node *node = &m->nodes.at[id];

        if (!(node->flags & NODE_SYNC) && model_call(m, node->call)->stream == stream)
            return PRECEDES;
        if (next == MAX_SEARCHED_NODES)
            return PRECEDES_MAYBE;

        for (uint32_t e = g->first_edge[id]; e < g->first_edge[id + 1]; e++) {
            struct edge edge = g->edges.at[e];

            if (edge.kind != EDGE_INFERRED && edge.from >= earlier &&
                s->seen_in[edge.from] != s->searches) {
                s->seen_in[edge.from] = s->searches;
                VEC_PUSH(&s->todo, edge.from);
            }
        }
    }
    return PRECEDES_NOT;
}

void precedence_free(struct precedence_search *s)
{
    free(s->seen_in);
    free(s->todo.at);
}
