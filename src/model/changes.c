/* Keeps the changes by call, and applies those of order to a graph. */
#include "model/changes.h"

#include <stdlib.h>
#include <string.h>

#include "model/graph.h"

static const struct change no_change = {.awaits = NONE, .follows = NONE};

struct change *changes_add(struct changes *changes, uint32_t call)
{
    uint32_t index = map_get(&changes->of_call, call);

    if (index == NONE) {
        index = VEC_PUSH(&changes->list, no_change);
        map_set(&changes->of_call, call, index);
    }
    return &changes->list.at[index];
}

void changes_free(struct changes *changes)
{
    free(changes->list.at);
    map_free(&changes->of_call);
}

const struct change *change_of(const struct scenario *s, uint32_t call)
{
    if (edit_of(s, call) != EDIT_TAILORED)
        return &no_change;

    uint32_t index = map_get(&s->changes->of_call, call);
    return index == NONE ? &no_change : &s->changes->list.at[index];
}

void changes_reorder(struct graph *g, const struct graph *from, const struct model *m,
                     const struct scenario *s)
{
    struct graph reordered = {.first_edge = xcalloc(m->nodes.count + 1, sizeof(uint32_t))};

    for (uint32_t id = 0; id < m->nodes.count; id++) {
        const struct node *node = &m->nodes.at[id];
        uint32_t follows = node->flags & NODE_SYNC ? NONE : change_of(s, node->call)->follows;

        for (uint32_t e = from->first_edge[id]; e < from->first_edge[id + 1]; e++) {
            struct edge edge = from->edges.at[e];

            if (edge.kind == EDGE_STREAM && follows != NONE)
                edge.from = follows;
            VEC_PUSH(&reordered.edges, edge);
        }
        reordered.first_edge[id + 1] = reordered.edges.count;
    }

    graph_index_successors(&reordered, m->nodes.count);
    graph_free(g);
    *g = reordered;
}
