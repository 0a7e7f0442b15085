/* The bound on a stream's queue: it takes so many pieces of timed work, and the next must wait for
 * the oldest. */
#include <stdlib.h>

#include "model/build.h"

struct ring {
    VEC(uint32_t) nodes;
    uint32_t oldest;
};

uint32_t *find_queue_limits(const struct model *m, int64_t depth)
{
    const struct trace *t = m->trace;
    uint32_t *limits = new_indices(t->calls.count);
    struct ring *queues = xcalloc(t->streams.count, sizeof *queues);
    for (uint32_t id = 0; id < m->nodes.count; id++) {
        const struct node *node = &m->nodes.at[id];
        if (!(node->flags & NODE_TIMED))
            continue;
        struct ring *queue = &queues[t->calls.at[node->call].stream];
        if (queue->nodes.count < depth) {
            VEC_PUSH(&queue->nodes, id);
            continue;
        }
        limits[node->call] = queue->nodes.at[queue->oldest];
        queue->nodes.at[queue->oldest] = id;
        queue->oldest = queue->oldest + 1 < queue->nodes.count ? queue->oldest + 1 : 0;
    }
    for (uint32_t i = 0; i < t->streams.count; i++)
        free(queues[i].nodes.at);
    free(queues);
    return limits;
}
