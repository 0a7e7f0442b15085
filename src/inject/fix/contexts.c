/* Looking a context up takes no lock. Entries are added under one, and reused but never moved. */
#include "inject/fix/contexts.h"

#include <string.h>

#include "inject/common/driver.h"
#include "inject/fix/cache.h"
#include "inject/fix/facts.h"
#include "inject/fix/fences.h"
#include "inject/fix/staging.h"

static pthread_mutex_t adding_lock = PTHREAD_MUTEX_INITIALIZER;

/* With NULL, it finds an entry that is free again. */
static struct gpu *find(CUcontext context)
{
    for (struct gpu *gpu = gpus; gpu < gpus + gpus_used; gpu++)
        if (gpu->context == context)
            return gpu;
    return NULL;
}

/* The context is current. */
static bool ask_driver(struct gpu *gpu, CUcontext context)
{
    if (driver.CtxGetId(context, &gpu->context_id) != CUDA_SUCCESS ||
        driver.CtxGetDevice(&gpu->device) != CUDA_SUCCESS ||
        driver.DeviceTotalMem_v2(&gpu->total_bytes, gpu->device) != CUDA_SUCCESS)
        return false;

    int reaches = 1; /* the safe answer, should the driver give none */
    driver.DeviceGetAttribute(&reaches, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, gpu->device);
    gpu->reaches_pageable = reaches;
    gpu->is_primary = true; /* until cuCtxCreate says otherwise */
    return true;
}

static bool describe(struct gpu *gpu, CUcontext context)
{
    if (driver.CtxPushCurrent_v2(context) != CUDA_SUCCESS)
        return false;

    bool is_described = ask_driver(gpu, context);
    driver.CtxPopCurrent_v2(&context);
    return is_described;
}

static struct gpu *free_entry(void)
{
    struct gpu *gpu = find(NULL);
    if (gpu || gpus_used == MAX_GPUS)
        return gpu;
    return &gpus[gpus_used++];
}

static struct gpu *add(CUcontext context)
{
    struct gpu *gpu = free_entry();
    if (!gpu) {
        facts_raise(KEEP_LIMIT);
        return NULL;
    }
    if (!describe(gpu, context))
        return NULL;

    /* Contexts on one device share its pools and mappings. */
    for (const struct gpu *other = gpus; other < gpus + gpus_used; other++)
        if (other->context && other->device == gpu->device)
            facts_raise(KEEP_PEERS);

    gpu->context = context;
    gpus_alive++;
    return gpu;
}

/* Needs adding_lock. Another thread may have done the work since the caller looked. */
static struct gpu *find_or_add(CUcontext context)
{
    struct gpu *gpu = find(context);
    if (gpu && !gpu_was_replaced(gpu))
        return gpu;

    if (gpu)
        gpu_forget(gpu);
    return add(context);
}

struct gpu *gpu_of(CUcontext context)
{
    if (!context)
        return NULL;

    struct gpu *gpu = find(context);
    if (gpu && !gpu_was_replaced(gpu))
        return gpu;

    pthread_mutex_lock(&adding_lock);
    gpu = find_or_add(context);
    pthread_mutex_unlock(&adding_lock);

    /* Work in the new context does not follow the old contexts' fences, and the policy removed
     * those waits without knowing of it. */
    finish_all_deferred("cuCtxSetCurrent");
    return gpu;
}

struct gpu *gpu_current(void)
{
    return gpu_of(current_context());
}

struct gpu *gpu_in_use(void)
{
    bool is_quiet = !gpus[0].deferred_wait && !gpu_has_visible_work(&gpus[0]);

    if (gpus_used == 1 && gpus_alive == 1 && is_quiet)
        return &gpus[0];
    return gpu_current();
}

void gpu_forget(struct gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    cache_forget(gpu);
    staging_forget(gpu);

    gpu->fence_stream = NULL;
    gpu->scratch_event = NULL;
    memset(gpu->fence_events, 0, sizeof gpu->fence_events);
    gpu->nonblocking = (struct nonblocking_streams){0};
    gpu->last_issued = 0;
    gpu->last_completed = 0;
    gpu->deferred_wait = 0;
    gpu->visible.waited_for = gpu->visible.begun;
    gpu->host_copies.waited_for = gpu->host_copies.begun;

    if (atomic_exchange(&gpu->context, NULL))
        gpus_alive--;
    pthread_mutex_unlock(&gpu->lock);
}
