/* Invariant: pinned and managed memory is counted as a hazard from before the driver is asked for
 * it until after it has been given up. A block that cannot be tracked stays counted for good. */
#include "inject/fix/allocations.h"

#include <stdlib.h>

#include "inject/common/placement.h"
#include "inject/fix/clock.h"
#include "inject/fix/contexts.h"
#include "inject/fix/facts.h"
#include "inject/fix/fences.h"
#include "inject/fix/forward.h"
#include "inject/fix/stats.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table blocks;

void allocation_discard(struct block *block)
{
    if (block)
        facts_count_block(block->request.memory, -1);
    free(block);
}

void allocation_put(struct block *block)
{
    pthread_mutex_lock(&lock);
    struct block *stale = table_put(&blocks, &block->address);
    pthread_mutex_unlock(&lock);

    allocation_discard(stale);
}

struct block *allocation_take(uintptr_t address)
{
    pthread_mutex_lock(&lock);
    struct block *block = table_take(&blocks, address);
    pthread_mutex_unlock(&lock);

    return block;
}

static bool discard_if_gone(void *entry, void *unused)
{
    struct block *block = entry;
    (void)unused;

    if (!block->buffer_id || buffer_id(block->address.key) == block->buffer_id)
        return false;

    allocation_discard(block);
    return true;
}

void allocations_sweep(void)
{
    pthread_mutex_lock(&lock);
    table_sweep(&blocks, discard_if_gone, NULL);
    pthread_mutex_unlock(&lock);
}

static void track(const struct gpu *gpu, const struct request *request, uintptr_t address,
                  const size_t *pitch, int64_t took_ns)
{
    struct block *block = malloc(sizeof *block);
    if (!block)
        return;

    *block = (struct block){
        .address.key = address,
        .request = *request,
        .bytes = request->width,
        .buffer_id = buffer_id(address),
        .allocating_ns = took_ns,
    };
    if (gpu)
        block->context = gpu->context;
    if (pitch) {
        block->pitch = *pitch;
        block->bytes = *pitch * request->height;
    }
    allocation_put(block);
}

static bool allocate_from_cache(struct gpu *gpu, const struct request *request, uintptr_t *address,
                                size_t *pitch)
{
    struct block *block = cache_take(gpu, request);
    if (!block)
        return false;

    *address = block->address.key;
    if (pitch)
        *pitch = block->pitch;

    allocation_put(block);
    stats_add(&fix_stats()->reused, 1);
    return true;
}

/* `pitch` is NULL unless the request has a height. */
static CUresult allocate(struct call *call, const struct request *request, uintptr_t *address,
                         size_t *pitch)
{
    struct gpu *gpu = gpu_current();

    facts_count_block(request->memory, 1);
    if (request->memory != MEMORY_DEVICE)
        finish_all_deferred(call->name);

    stats_add(&fix_stats()->allocations, 1);
    if (gpu && address && allocate_from_cache(gpu, request, address, pitch))
        return CUDA_SUCCESS;

    int64_t start_ns = unhooked_now_ns();
    CUresult result = whywait_forward(call);
    if (result == CUDA_SUCCESS && address && *address)
        track(gpu, request, *address, pitch, unhooked_now_ns() - start_ns);
    else
        facts_count_block(request->memory, -1);
    return result;
}

CUresult on_alloc(struct call *call)
{
    uintptr_t *address = call_pointer(call, ARG_NEW_OBJECT);
    size_t *pitch = call_pointer(call, ARG_NEW_PITCH);
    struct request request = {
        .memory = call->api->memory,
        .flags = call_int(call, ARG_FLAGS),
        .width = call_arg(call, ARG_BYTES),
    };

    if (call_has(call, ARG_NEW_PITCH)) {
        request.width = call_arg(call, ARG_WIDTH);
        request.height = call_arg(call, ARG_HEIGHT);
        if (!pitch || !request.height) /* the driver has an error for that */
            return whywait_forward(call);
    }

    return allocate(call, &request, address, pitch);
}

/* It reads only the first argument, the one that is the same in all versions. */
CUresult on_register(struct call *call)
{
    uintptr_t address = call_arg(call, ARG_OBJECT);
    struct request request = {.memory = MEMORY_PINNED, .is_registered = true};

    return allocate(call, &request, &address, NULL);
}

/* The blocks of pools and mappings are not followed, so one on the host is a hazard for good. */
CUresult on_placement(struct call *call)
{
    struct placement placement = {
        .mapping = call_pointer(call, ARG_MEMORY_PROPERTIES),
        .pool = call_pointer(call, ARG_POOL_PROPERTIES),
        .location = call_pointer(call, ARG_LOCATION),
        .allocation_type = call_int(call, ARG_ALLOCATION_TYPE),
    };

    enum keep_reason hazard = hazard_of_memory(placed_memory(&placement));
    if (hazard == KEEP_NONE)
        return whywait_forward(call);

    facts_raise(hazard);
    return finish_and_forward(call);
}

CUresult on_set_access(struct call *call)
{
    facts_note_mappings();
    return finish_and_forward(call);
}

void hide_cached_object(struct call *call)
{
    static const char never_allocated;

    if (cache_contains(call_arg(call, ARG_OBJECT)))
        call->word[api_arg_index(call->api, ARG_OBJECT)] = (uintptr_t)&never_allocated;
}

CUresult on_pointer_query(struct call *call)
{
    hide_cached_object(call);
    return whywait_forward(call);
}

/* To the program, what the cache holds is free memory. */
CUresult on_memory_info(struct call *call)
{
    struct gpu *gpu = gpu_current();
    finish_all_deferred(call->name);
    if (!gpu)
        return whywait_forward(call);

    /* What our stream takes should be in the first answer too, or it would look like a leak. */
    pthread_mutex_lock(&gpu->lock);
    if (!gpus_paused)
        fences_prepare(gpu);
    pthread_mutex_unlock(&gpu->lock);

    size_t cached_bytes = cache_release_if_idle(gpu);
    size_t *free_bytes = call_pointer(call, ARG_NEW_BYTES);
    CUresult result = whywait_forward(call);
    if (result == CUDA_SUCCESS && free_bytes)
        *free_bytes += cached_bytes;
    return result;
}
