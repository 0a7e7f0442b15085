/* A kernel's occupancy, as CUDA's occupancy calculator works it out, but without the rounding of
 * registers and shared memory. */
#include "model/kernels.h"

#include <string.h>

/* For traces that do not give a device's limits: those of a V100, an A100 and an H100. */
enum {
    DEFAULT_BLOCKS_PER_SM = 32,
    DEFAULT_THREADS_PER_SM = 2048,
    DEFAULT_REGISTERS_PER_SM = 65536,
};

static int64_t known_or(uint32_t limit, uint32_t default_limit)
{
    return limit ? limit : default_limit;
}

/* Threads are allocated in whole warps. No real block has 2^16 of them; dropping the upper bits
 * keeps the sizes in a damaged file from overflowing a product. */
static int64_t allocated_threads(const struct kernel *k)
{
    int64_t threads = (uint16_t)volume(k->block);

    return (threads + WARP - 1) / WARP * WARP;
}

uint32_t kernel_blocks_per_sm(const struct kernel *k, const struct device *device)
{
    int64_t threads = allocated_threads(k);
    int64_t registers = threads * k->registers;
    int64_t blocks = known_or(device->blocks_per_sm, DEFAULT_BLOCKS_PER_SM);

    if (threads > 0)
        blocks = min64(blocks, known_or(device->threads_per_sm, DEFAULT_THREADS_PER_SM) / threads);
    if (registers > 0)
        blocks =
            min64(blocks, known_or(device->registers_per_sm, DEFAULT_REGISTERS_PER_SM) / registers);
    if (k->shared_bytes && device->shared_bytes_per_sm)
        blocks = min64(blocks, device->shared_bytes_per_sm / k->shared_bytes);

    return (uint32_t)max64(blocks, 1);
}

double kernel_share(const struct kernel *k, const struct device *device)
{
    double capacity = (double)device->sms * kernel_blocks_per_sm(k, device);
    double blocks = (double)volume(k->grid);

    /* If the grid or the device is unknown, assume that the kernel fills the GPU. A replay then
     * promises no saving from overlapping it. */
    if (blocks == 0 || blocks >= capacity)
        return 1;
    return blocks / capacity;
}

bool kernel_is_collective(const struct trace *t, const struct kernel *k)
{
    return strstr(trace_text(t, k->name), "nccl") != NULL;
}
