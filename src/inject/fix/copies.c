/* A synchronous upload waits for the default stream. Its Async twin in that stream takes the same
 * place in the order. The driver stages ordinary memory before that one returns, unless the device
 * can reach it. Any other source is staged here. */
#include "inject/fix/copies.h"

#include "base/macros.h"
#include "inject/common/addresses.h"
#include "inject/common/driver.h"
#include "inject/fix/clock.h"
#include "inject/fix/contexts.h"
#include "inject/fix/facts.h"
#include "inject/fix/fences.h"
#include "inject/fix/forward.h"
#include "inject/fix/queue.h"
#include "inject/fix/settings.h"
#include "inject/fix/staging.h"
#include "inject/fix/stats.h"
#include "inject/fix/turns.h"
#include "inject/fix/visible_work.h"

/* A fence costs some 7 µs on an H200, which a shorter wait than this does not repay. */
enum { SHORT_WAIT_NS = 15000 };

/* Within a context the device keeps the order. A copy is the one way to cross to another. */
CUresult on_device_copy(struct call *call)
{
    gpu_current(); /* so that a context that is new to us is counted */

    if (gpus_are_several())
        finish_all_deferred(call->name);
    return whywait_forward(call);
}

CUresult on_host_copy(struct call *call)
{
    /* In a graph, a copy touches even pageable memory at any time. */
    if (gpus_paused)
        graphs_note_visible(KEEP_HOST_WORK);

    if (!call->api->async)
        finish_all_deferred(call->name);
    return on_device_copy(call);
}

/* Its versions have the stream in different places. So it is entered under the handle that matches
 * no stream, and only a wait for the whole context ends it. */
CUresult on_batch_copy(struct call *call)
{
    if (gpus_paused)
        graphs_note_visible(KEEP_HOST_WORK);
    return submit_visible(call, CU_STREAM_PER_THREAD, KEEP_HOST_WORK);
}

/* Whether both the call's stream and its device memory, in `device_side`, are this context's. */
static bool stays_in(const struct gpu *gpu, const struct call *call, enum api_arg device_side)
{
    if (!gpu || buffer_context(call_arg(call, device_side)) != gpu->context)
        return false;

    CUcontext context = NULL;
    driver.StreamGetCtx(call_stream(call), &context);
    return context == gpu->context;
}

CUresult on_async_upload(struct call *call)
{
    if (gpus_are_several() && !gpus_paused && stays_in(gpu_current(), call, ARG_OBJECT))
        return whywait_forward(call);
    return on_host_copy(call);
}

/* A synchronous copy may return once it is staged, and must not arrive late for our sake. It raises
 * no hazard, so a lone context with nothing deferred is spared the lock. */
static void finish_before_copy(struct gpu *gpu, const struct call *call, enum api_arg device_side)
{
    if (gpus_are_several() && stays_in(gpu, call, device_side))
        finish_deferred(gpu, call->name);
    else if (gpus_are_several() || !gpu || gpu->deferred_wait)
        finish_all_deferred(call->name);
}

CUresult on_download(struct call *call)
{
    struct gpu *gpu = gpu_in_use();
    if (gpus_are_several())
        finish_before_copy(gpu, call, ARG_SOURCE);

    /* A copy of no bytes waits for nothing. */
    struct gpu *waits_for = call_arg(call, ARG_BYTES) ? gpu : NULL;
    CUresult result = forward_wait(call, waits_for, call_stream(call));
    return finish_deferred_after(gpu, call, result);
}

/* Needs the lock. Returns the fence after the copy, or 0. If it fails after the copy is in the
 * stream, the program's own call copies the same bytes again, which does no harm. */
static uint64_t upload_behind_fence(struct gpu *gpu, const struct call *call, const void *source)
{
    CUstream stream = call_stream(call);
    CUresult result = driver.MemcpyHtoDAsync_v2(call_arg(call, ARG_OBJECT), source,
                                                call_arg(call, ARG_BYTES), stream);
    if (result != CUDA_SUCCESS || !fences_follow(gpu, stream))
        return 0;
    return fence_issue(gpu);
}

/* Needs the lock. Returns why the wait has to be kept after all, or KEEP_NONE. */
static enum keep_reason upload_with_deferred_wait(struct gpu *gpu, const struct call *call,
                                                  enum memory memory)
{
    const void *source = call_pointer(call, ARG_SOURCE);
    struct staged *copy = NULL;

    if ((memory == MEMORY_PINNED || gpu->reaches_pageable) && rule_is_on("staging")) {
        copy = staging_copy(gpu, source, call_arg(call, ARG_BYTES));
        if (!copy)
            return KEEP_LIMIT;
        source = copy->data;
    }

    uint64_t fence = upload_behind_fence(gpu, call, source);
    if (copy)
        staging_release_after(gpu, copy, fence);
    return fence && fence_defer_wait(gpu, fence, call_stream(call)) ? KEEP_NONE : KEEP_DRIVER;
}

/* Needs the lock. */
static struct wait_verdict decide_and_upload(struct gpu *gpu, const struct call *call,
                                             struct wait_facts facts)
{
    struct wait_verdict verdict = facts_decide(gpu, facts);
    if (verdict.outcome == WAIT_KEPT)
        return verdict;

    if (!fences_prepare(gpu))
        return verdict_keep(KEEP_DRIVER);
    if (!fences_have_room(gpu))
        return verdict_keep(KEEP_LIMIT);

    enum keep_reason reason = upload_with_deferred_wait(gpu, call, facts.memory);
    return reason == KEEP_NONE ? verdict : verdict_keep(reason);
}

/* A source that is null, or that runs over the end of its pinned block, is left to the driver. It
 * has an error for those, where reading them here might fault. */
static enum memory memory_of_source(const struct call *call)
{
    uintptr_t source = call_arg(call, ARG_SOURCE);
    uintptr_t last = source + call_arg(call, ARG_BYTES) - 1;
    enum memory memory = memory_at(source);

    if (!source || (memory == MEMORY_PINNED && buffer_id(source) != buffer_id(last)))
        return MEMORY_UNKNOWN;
    return memory;
}

/* Unless the wait is kept, the copy is in the stream afterwards. */
static struct wait_verdict upload_without_waiting(struct gpu *gpu, const struct call *call,
                                                  const struct fix_site *site)
{
    struct wait_facts facts = {
        .api = call->api,
        .direction = COPY_H2D,
        .memory = memory_of_source(call),
        .bytes = call_arg(call, ARG_BYTES),
        .in_other_context = gpus_are_several() && !stays_in(gpu, call, ARG_OBJECT),
        .work_reaches_host = !queue_is_searched(),
        .is_vouched = site->is_vouched,
    };
    facts_check_libraries();

    pthread_mutex_lock(&gpu->lock);
    struct wait_verdict verdict = decide_and_upload(gpu, call, facts);
    pthread_mutex_unlock(&gpu->lock);
    return verdict;
}

/* Needs the lock, so that no capture begins: a query of the legacy stream would spoil it. */
static bool is_busy(struct gpu *gpu, CUstream stream)
{
    if (gpus_paused)
        return false;
    if (!fence_is_complete(gpu, gpu->deferred_wait))
        return true;
    return driver.StreamQuery(stream) == CUDA_ERROR_NOT_READY;
}

/* Asking costs a fifth of a small upload. So after this many in a row that had little to wait for,
 * only one in so many asks. */
enum { SHORT_WAITS_IN_A_ROW = 64, UPLOADS_PER_QUESTION = 16 };

static bool would_wait_long(struct gpu *gpu, CUstream stream)
{
    static THREAD_LOCAL unsigned short_waits;
    bool busy;

    if (++short_waits > SHORT_WAITS_IN_A_ROW && short_waits % UPLOADS_PER_QUESTION != 0)
        return false;

    pthread_mutex_lock(&gpu->lock);
    int64_t until_ns = unhooked_now_ns() + SHORT_WAIT_NS;
    do
        busy = is_busy(gpu, stream);
    while (busy && unhooked_now_ns() < until_ns);
    pthread_mutex_unlock(&gpu->lock);

    if (busy)
        short_waits = 0;
    return busy;
}

static bool is_worth_fixing(struct gpu *gpu, const struct call *call)
{
    static struct turns turns = {.lock = PTHREAD_MUTEX_INITIALIZER};

    if (!settings.fixes_upload)
        return false;
    if (turns_admit(&turns, gpu, call->name))
        return would_wait_long(gpu, call_stream(call));

    count_roughly(&fix_stats()->direct_uploads);
    return false;
}

CUresult on_upload(struct call *call)
{
    struct gpu *gpu = gpu_current();
    if (!gpu || !call_arg(call, ARG_BYTES))
        return whywait_forward(call);

    CUstream stream = call_stream(call);
    if (!is_worth_fixing(gpu, call)) {
        finish_before_copy(gpu, call, ARG_OBJECT);
        return forward_wait(call, gpu, stream);
    }

    struct fix_site *site = site_here(call->name);
    struct wait_verdict verdict = upload_without_waiting(gpu, call, site);
    if (verdict.outcome != WAIT_KEPT) {
        site_count(site, verdict, 0);
        return CUDA_SUCCESS;
    }

    finish_before_copy(gpu, call, ARG_OBJECT);
    int64_t start_ns = unhooked_now_ns();
    CUresult result = forward_wait(call, gpu, stream);
    if (result == CUDA_SUCCESS)
        site_count(site, verdict, unhooked_now_ns() - start_ns);
    return result;
}

static bool is_device_memory(uintptr_t address)
{
    unsigned type = 0;
    driver.PointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    return type == CU_MEMORYTYPE_DEVICE;
}

/* cuMemcpy, whose pointers tell its direction. */
CUresult on_any_copy(struct call *call)
{
    bool from_device = is_device_memory(call_arg(call, ARG_SOURCE));
    bool to_device = is_device_memory(call_arg(call, ARG_OBJECT));

    if (from_device && to_device)
        return on_device_copy(call);
    if (to_device)
        return on_upload(call);
    if (from_device)
        return on_download(call);
    return on_host_copy(call);
}
