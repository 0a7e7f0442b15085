/* A synchronous upload waits for the default stream. Its Async twin in that stream takes the same
 * place in the order, and the driver stages pageable memory before that one returns. */
#include "inject/fix/copies.h"

#include "api/hazards.h"
#include "inject/fix/driver.h"
#include "inject/fix/hazards.h"
#include "inject/fix/sites.h"

/* A ticket costs some 7 µs on an H200, which a shorter wait than this does not repay. */
enum { SHORT_WAIT_NS = 15000 };

/* Within a context the device keeps the order. A copy is the one way to cross to another. */
CUresult on_device_copy(struct call *call)
{
    gpu_current();
    if (gpus_are_several())
        gpus_pay(NULL, call->name);
    return whywait_forward(call);
}

/* In a graph, a copy touches even pageable memory at any time. */
CUresult on_host_copy(struct call *call)
{
    if (gpus_paused)
        graphs_taint(FATE_HOST_WORK);
    if (!strstr(call->name, "Async"))
        gpus_pay(NULL, call->name);
    return on_device_copy(call);
}

static bool stays_in(const struct gpu *gpu, uintptr_t address, CUstream stream)
{
    CUcontext context = NULL;
    return gpu && buffer_context(address) == gpu->context &&
           !driver.StreamGetCtx(stream, &context) && context == gpu->context;
}

CUresult on_async_upload(struct call *call)
{
    if (gpus_are_several() && !gpus_paused &&
        stays_in(gpu_current(), call->word[0], call_stream(call, call->word[3])))
        return whywait_forward(call);
    return on_host_copy(call);
}

/* A synchronous copy may return once it is staged, and must not arrive late for our sake. */
static void pay_for_copy(const struct call *call, struct gpu *gpu, uintptr_t address)
{
    bool is_local = gpus_are_several() && stays_in(gpu, address, call_stream(call, 0));
    gpus_pay(is_local ? gpu : NULL, call->name);
}

CUresult on_download(struct call *call)
{
    struct gpu *gpu = gpu_current();
    if (gpus_are_several())
        pay_for_copy(call, gpu, call->word[1]);
    return gpu_pay_after(gpu, call,
                         forward_wait(call, call->word[2] ? gpu : NULL, call_stream(call, 0)));
}

/* Needs the lock. Until the copy is in the stream, the program's own call can still be made. */
static enum fate stage(struct gpu *gpu, const struct call *call, const struct ledger_site *site)
{
    CUstream stream = call_stream(call, 0);
    enum fate fate = hazards_judge(gpu, site, 0);
    if (fate >= (enum fate)FATE_FIRST_KEPT)
        return fate;
    if (!gpu_prepare(gpu))
        return FATE_DRIVER;
    if (!gpu_has_room(gpu))
        return FATE_LIMIT;
    /* After a later failure that call copies the same bytes again, which does no harm. */
    uint64_t ticket = 0;
    bool staged = !driver.MemcpyHtoDAsync_v2(call->word[0], (const void *)call->word[1],
                                             call->word[2], stream) &&
                  !driver.EventRecord(gpu->scratch, stream) &&
                  !driver.StreamWaitEvent(gpu->stream, gpu->scratch, 0) &&
                  (ticket = gpu_ticket(gpu)) && gpu_owe(gpu, ticket);
    return staged ? fate : FATE_DRIVER;
}

static enum fate upload_without_waiting(struct gpu *gpu, const struct call *call,
                                        const struct ledger_site *site)
{
    if (call->word[2] > FIX_UPLOAD_BYTES)
        return FATE_LARGE;
    if (buffer_id(call->word[1])) /* the driver would read it later, vouched for or not */
        return FATE_PINNED;
    if (gpus_are_several() && !stays_in(gpu, call->word[0], call_stream(call, 0)))
        return FATE_OTHER_CONTEXT;
    hazards_check_libraries();
    pthread_mutex_lock(&gpu->lock);
    enum fate fate =
        gpu->reaches_pageable && RULE("pageable-access") ? FATE_PAGEABLE : stage(gpu, call, site);
    pthread_mutex_unlock(&gpu->lock);
    return fate;
}

/* Needs the lock, so that no capture begins: a query of the legacy stream would spoil it. */
static bool is_busy(struct gpu *gpu, CUstream stream)
{
    return !gpus_paused && (!ticket_is_complete(gpu, gpu->owed) ||
                            driver.StreamQuery(stream) == CUDA_ERROR_NOT_READY);
}

static bool would_wait(struct gpu *gpu, CUstream stream)
{
    bool busy;
    pthread_mutex_lock(&gpu->lock);
    int64_t until_ns = now_ns() + SHORT_WAIT_NS;
    while ((busy = is_busy(gpu, stream)) && now_ns() < until_ns)
        continue;
    pthread_mutex_unlock(&gpu->lock);
    return busy;
}

CUresult on_upload(struct call *call)
{
    struct gpu *gpu = gpu_current();
    CUstream stream = call_stream(call, 0);
    if (!gpu || !call->word[2])
        return whywait_forward(call);
    struct ledger_site *site =
        remedies.upload && would_wait(gpu, stream) ? site_here(call->name) : NULL;
    enum fate fate = site ? upload_without_waiting(gpu, call, site) : FATE_IDLE;
    if (fate == FATE_REMOVED || fate == FATE_VOUCHED) {
        site_count(site, fate, 0);
        return CUDA_SUCCESS;
    }
    pay_for_copy(call, gpu, call->word[0]);
    int64_t start_ns = site ? now_ns() : 0;
    CUresult result = forward_wait(call, gpu, stream);
    if (site && result == CUDA_SUCCESS)
        site_count(site, fate, now_ns() - start_ns);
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
    bool from_device = is_device_memory(call->word[1]);
    if (is_device_memory(call->word[0]))
        return from_device ? on_device_copy(call) : on_upload(call);
    return from_device ? on_download(call) : on_host_copy(call);
}
