/* The GPU's half of a replay. It runs the nodes that the host's half submits, and reports their
 * ends one at a time. */
#ifndef WHYWAIT_MODEL_REPLAY_GPU_H
#define WHYWAIT_MODEL_REPLAY_GPU_H

#include "model/costs.h"
#include "model/heap.h"

/* In `unmet`, for a node that has ended. */
#define NODE_ENDED NONE

struct gpu {
    const struct model *m;
    const struct scenario *scenario;
    const struct graph *graph;

    /* By node. */
    uint32_t *unmet;   /* how many of its conditions are not met yet, or NODE_ENDED */
    int64_t *node_ns;  /* the earliest that it can start; once it has ended, its end */
    int64_t *start_ns; /* gets its start, unless this is NULL; borrowed */

    heap starting; /* nodes whose conditions are all met, by earliest start */
    heap ending;   /* running nodes that need no unit, by end */
    struct gpu_unit *units;
    uint32_t unit_count;
    int64_t last_end_ns;

    /* If no unit can fill up, a node ends as soon as its conditions are met. */
    bool has_room_for_all;
    VEC(uint32_t) ready;      /* nodes that are about to */
    VEC(uint32_t) unreported; /* nodes that have, while some thread waited */
    uint32_t waiting_threads; /* the host's half keeps this count */
};

void gpu_init(struct gpu *gpu, const struct model *m, const struct scenario *scenario,
              const struct graph *graph);
void gpu_free(struct gpu *gpu);

/* The node's call gives it to the GPU at that time. */
void gpu_submit(struct gpu *gpu, uint32_t node, int64_t ns);

/* Simulates until a node ends, and returns that node. Returns NONE if nothing more can happen with
 * what has been submitted. */
uint32_t gpu_run_to_next_end(struct gpu *gpu);

static inline bool gpu_has_ended(const struct gpu *gpu, uint32_t node)
{
    return gpu->unmet[node] == NODE_ENDED;
}

/* Nearly all nodes of a long trace are links of a chain: each waits only for the one before it, and
 * is the only one that does. Such a node can end as it is submitted, and the GPU's other nodes need
 * to hear only of the chain's last. A link's start is not noted. */
struct chain_end {
    uint32_t node; /* or NONE; it has ended, and those that follow it do not know yet */
    int64_t ns;
};

/* Lets them know. */
void gpu_end_chain(struct gpu *gpu, struct chain_end end);

static inline bool gpu_can_begin_chain(const struct gpu *gpu, uint32_t node)
{
    return gpu->has_room_for_all && !gpu->waiting_threads && gpu->unmet[node] == 1;
}

static inline bool gpu_continues_chain(const struct gpu *gpu, uint32_t last, uint32_t node)
{
    const struct graph *g = gpu->graph;

    return last != NONE && g->first_after[last + 1] == g->first_after[last] + 1 &&
           g->after[g->first_after[last]] == node && gpu->unmet[node] == 2;
}

static inline struct chain_end gpu_run_link(struct gpu *gpu, uint32_t node, int64_t earliest_ns,
                                            int64_t work_ns)
{
    int64_t end_ns = max64(gpu->node_ns[node], earliest_ns) + work_ns;

    gpu->node_ns[node] = end_ns;
    gpu->unmet[node] = NODE_ENDED;
    return (struct chain_end){node, end_ns};
}

#endif
