/* The GPU's idle time within the span, by the stack that the host had meanwhile: a flame graph. It
 * owns what it holds, and those of a run's slices add up. */
#ifndef WHYWAIT_DIAGNOSE_IDLE_FLAME_H
#define WHYWAIT_DIAGNOSE_IDLE_FLAME_H

#include "diagnose/chart.h"

struct diagnosis;

/* A frame, or at the tips a cause. A node comes after its parent. */
struct flame_node {
    uint32_t parent;      /* or NONE */
    uint32_t name, place; /* in the flame's names; a cause has the CUDA call as its place, if any */
    uint32_t cause;       /* as in struct subject; NONE for a frame */
    enum frame_role role; /* of a frame */
    int64_t ns;           /* of a cause; a frame has only what its children have */
};

/* All zero is empty. With several GPUs, the times are their sum. */
struct idle_flame {
    VEC(struct flame_node) nodes;
    struct names names;
    struct map index;
    uint32_t gpus;
};

struct idle_flame idle_flame_of(const struct diagnosis *d);
void idle_flame_add(struct idle_flame *whole, const struct idle_flame *part);
void idle_flame_free(struct idle_flame *flame);

#endif
