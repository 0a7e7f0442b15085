/* The accessors of model.h that are too long to be inline. build.c makes the model. */
#include "model/model.h"

int64_t model_ready_ns(const struct model *m, const struct graph *g, const int64_t *end_ns,
                       uint32_t node, uint32_t *last)
{
    int64_t ready_ns = 0;
    uint32_t latest = NONE;

    for (uint32_t e = g->first_edge[node]; e < g->first_edge[node + 1]; e++) {
        uint32_t from = g->edges.at[e].from;
        int64_t ns = end_ns ? end_ns[from] : m->nodes.at[from].end_ns;

        if (latest == NONE || ns > ready_ns) {
            ready_ns = ns;
            latest = from;
        }
    }

    *last = latest;
    return ready_ns;
}

uint32_t call_driver_position(const struct model *m, uint32_t call)
{
    /* A call changes places only with those that it overlaps, so the search goes outwards from its
     * recorded position. */
    for (uint32_t distance = 0;; distance++) {
        if (distance <= call && call_in_driver_order(m, call - distance) == call)
            return call - distance;
        if (call + distance < m->trace->calls.count &&
            call_in_driver_order(m, call + distance) == call)
            return call + distance;
    }
}

struct wait_info *call_own_wait(struct model *m, uint32_t call)
{
    if (!m->wait_of[call])
        m->wait_of[call] = VEC_PUSH(&m->waits, m->waits.at[0]);
    return &m->waits.at[m->wait_of[call]];
}
