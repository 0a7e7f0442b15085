/* A stream takes `depth` pieces of timed work, and the next must wait for the oldest. With a depth
 * of 1,021, launch 1,022 waits for the end of kernel 1, and launch 1,023 for that of kernel 2. */
#include "model/queues.h"

#include <stdlib.h>

/* The last `depth` nodes of a stream. */
struct ring {
    VEC(uint32_t) nodes;
    uint32_t oldest;
};

/* Returns the node that `id` pushes out, or NONE while there is room. */
static uint32_t ring_push(struct ring *ring, int64_t depth, uint32_t id)
{
    if (ring->nodes.count < depth) {
        VEC_PUSH(&ring->nodes, id);
        return NONE;
    }

    uint32_t pushed_out = ring->nodes.at[ring->oldest];
    ring->nodes.at[ring->oldest] = id;

    ring->oldest++;
    if (ring->oldest == ring->nodes.count)
        ring->oldest = 0;
    return pushed_out;
}

uint32_t *find_queue_limits(const struct model *m, int64_t depth)
{
    const struct trace *t = m->trace;
    uint32_t *limits = new_indices(t->calls.count);
    struct ring *queues = xcalloc(t->streams.count, sizeof *queues);

    for (uint32_t id = 0; id < m->nodes.count; id++) {
        const struct node *node = &m->nodes.at[id];

        if (node->flags & NODE_TIMED)
            limits[node->call] = ring_push(&queues[t->calls.at[node->call].stream], depth, id);
    }

    for (uint32_t i = 0; i < t->streams.count; i++)
        free(queues[i].nodes.at);
    free(queues);
    return limits;
}
