/* What follows from a kernel's name and shape. */
#ifndef WHYWAIT_MODEL_KERNELS_H
#define WHYWAIT_MODEL_KERNELS_H

#include "trace/trace.h"

enum { WARP = 32 }; /* threads */

/* The number of blocks in a grid, or of threads in a block. */
static inline uint64_t volume(const uint32_t sizes[3])
{
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

/* How many of its blocks one multiprocessor holds at a time. At least 1. */
uint32_t kernel_blocks_per_sm(const struct kernel *k, const struct device *device);

/* The share of its device, from 0 to 1, that its blocks take up. */
double kernel_share(const struct kernel *k, const struct device *device);

/* Whether it waits for other GPUs, as NCCL's kernels do. */
bool kernel_is_collective(const struct trace *t, const struct kernel *k);

#endif
