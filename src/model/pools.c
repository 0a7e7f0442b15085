/* A pool whose release threshold is 0, as it is by default, unmaps its free memory in each explicit
 * wait. The next allocation has to map it again:
 *
 *     cudaFreeAsync   |- cudaStreamSynchronize -- unmaps -|   |- cudaMallocAsync maps -|
 *
 * A pool that only grows has slow allocations too, so both calls must be slow. */
#include "model/pools.h"

#include <stdlib.h>

/* With the memory at hand, either takes about 5 µs of its own. For a GiB, each took 1.1 ms on an
 * H100. */
#define MIN_MAPPING_NS (100 * US)

struct pool {
    bool has_free_memory;
    uint32_t unmapped_in; /* the wait, or NONE */
};

static bool is_slow(const struct model *m, uint32_t call)
{
    const struct wait_info *wait = call_wait(m, call);

    return call_duration_ns(m, call) - wait->blocked_ns - wait->tool_us * US >= MIN_MAPPING_NS;
}

void find_pool_refills(struct model *m)
{
    const struct trace *t = m->trace;
    struct pool *pools = xcalloc(t->contexts.count, sizeof *pools);

    for (uint32_t i = 0; i < t->contexts.count; i++)
        pools[i].unmapped_in = NONE;

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        enum api_kind kind = call_kind(t, call);
        struct pool *pool = &pools[call->context];

        if (call->result || call->flags & CALL_CAPTURED)
            continue;

        if (kind == API_POOL_FREE) {
            pool->has_free_memory = true;
        } else if (api_is_explicit_wait(kind) && pool->has_free_memory && is_slow(m, i)) {
            *pool = (struct pool){.unmapped_in = i};
        } else if (kind == API_POOL_ALLOC && pool->unmapped_in != NONE) {
            if (is_slow(m, i))
                map_set(&m->refill_of, pool->unmapped_in, i);
            pool->unmapped_in = NONE;
        }
    }
    free(pools);
}
