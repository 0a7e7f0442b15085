/* The table of calls to try. A row's steps leave the GPU as they found it. */
#include "tools/probe/trials.h"

#include "base/alloc.h"
#include "base/text.h"
#include "model/profile.h"

#define STEP(name) \
    static int name(struct gpu *gpu, const struct trial *trial __attribute__((unused)))

enum { DEFAULT_STACK_BYTES = 1024 };

static void *stream_of(const struct gpu *gpu, const struct trial *trial)
{
    return trial->flags & TRIAL_LEGACY ? NULL : gpu->streams[PENDING_SAME];
}

static void do_nothing(void *data __attribute__((unused)))
{
}

STEP(launch)
{
    return gpu_launch(gpu, gpu->empty, stream_of(gpu, trial));
}

STEP(launch_deep)
{
    return gpu_launch(gpu, gpu->deep, stream_of(gpu, trial));
}

STEP(launch_unloaded)
{
    return gpu_launch(gpu, gpu->kernel, stream_of(gpu, trial));
}

STEP(launch_on_host)
{
    return gpu->cu.cuLaunchHostFunc(stream_of(gpu, trial), do_nothing, NULL);
}

STEP(load_module)
{
    return gpu->cu.cuModuleLoadData(&gpu->handle, probe_ptx);
}

STEP(unload_module)
{
    return gpu->cu.cuModuleUnload(gpu->handle);
}

STEP(open_library)
{
    if (!gpu->cu.cuLibraryLoadData)
        return CUDA_ERROR_NOT_SUPPORTED;
    int result = gpu->cu.cuLibraryLoadData(&gpu->handle, probe_ptx, NULL, NULL, 0, NULL, NULL, 0);
    return result ? result : gpu->cu.cuLibraryGetKernel(&gpu->kernel, gpu->handle, "empty");
}

STEP(close_library)
{
    return gpu->cu.cuLibraryUnload(gpu->handle);
}

STEP(allocate)
{
    return gpu->cu.cuMemAlloc(&gpu->address, trial->use.bytes);
}

STEP(allocate_managed)
{
    return gpu->cu.cuMemAllocManaged(&gpu->address, trial->use.bytes, CU_MEM_ATTACH_GLOBAL);
}

STEP(release)
{
    return gpu->cu.cuMemFree(gpu->address);
}

STEP(release_null)
{
    return gpu->cu.cuMemFree(0);
}

STEP(take_from_pool)
{
    if (!gpu->cu.cuMemAllocAsync)
        return CUDA_ERROR_NOT_SUPPORTED;
    return gpu->cu.cuMemAllocAsync(&gpu->address, trial->use.bytes, stream_of(gpu, trial));
}

STEP(give_to_pool)
{
    return gpu->cu.cuMemFreeAsync(gpu->address, stream_of(gpu, trial));
}

STEP(allocate_pinned)
{
    return gpu->cu.cuMemHostAlloc(&gpu->handle, trial->use.bytes, 0);
}

STEP(release_pinned)
{
    return gpu->cu.cuMemFreeHost(gpu->handle);
}

STEP(pin)
{
    return gpu->cu.cuMemHostRegister(gpu->pageable, trial->use.bytes, 0);
}

STEP(unpin)
{
    return gpu->cu.cuMemHostUnregister(gpu->pageable);
}

STEP(set_memory)
{
    bool pinned = trial->use.memory == MEMORY_PINNED;
    return gpu->cu.cuMemsetD8(pinned ? (uintptr_t)gpu->pinned : gpu->on_device, 1,
                              trial->use.bytes);
}

STEP(create_stream)
{
    return gpu->cu.cuStreamCreate(&gpu->handle, 0);
}

STEP(destroy_stream)
{
    return gpu->cu.cuStreamDestroy(gpu->handle);
}

STEP(record_event)
{
    return gpu->cu.cuEventRecord(gpu->event, stream_of(gpu, trial));
}

STEP(await_event)
{
    int result = record_event(gpu, trial);
    return result ? result : gpu->cu.cuEventSynchronize(gpu->event);
}

STEP(await_stream)
{
    return gpu->cu.cuStreamSynchronize(stream_of(gpu, trial));
}

STEP(await_device)
{
    return gpu->cu.cuCtxSynchronize();
}

STEP(ask_free_memory)
{
    size_t free_bytes, total_bytes;
    return gpu->cu.cuMemGetInfo(&free_bytes, &total_bytes);
}

STEP(ask_attribute)
{
    int sms;
    return gpu->cu.cuDeviceGetAttribute(&sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                        gpu->device);
}

STEP(configure_cache)
{
    return gpu->cu.cuCtxSetCacheConfig(0);
}

STEP(grow_stack)
{
    return gpu->cu.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2 * DEFAULT_STACK_BYTES);
}

STEP(shrink_stack)
{
    return gpu->cu.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, DEFAULT_STACK_BYTES);
}

int copy_step(struct gpu *gpu, const struct trial *trial)
{
    const struct driver *cu = &gpu->cu;
    char *host = trial->use.memory == MEMORY_PINNED ? gpu->pinned : gpu->pageable;
    uint64_t device = gpu->on_device, pinned = (uintptr_t)gpu->pinned, bytes = trial->use.bytes;
    void *stream = stream_of(gpu, trial);
    switch (trial->use.direction) {
    case COPY_H2D:
        return stream ? cu->cuMemcpyHtoDAsync(device, host, bytes, stream)
                      : cu->cuMemcpyHtoD(device, host, bytes);
    case COPY_D2H:
        return stream ? cu->cuMemcpyDtoHAsync(host, device, bytes, stream)
                      : cu->cuMemcpyDtoH(host, device, bytes);
    case COPY_D2D:
        return stream ? cu->cuMemcpyDtoDAsync(device + bytes, device, bytes, stream)
                      : cu->cuMemcpyDtoD(device + bytes, device, bytes);
    default:
        return stream ? cu->cuMemcpyAsync(pinned + bytes, pinned, bytes, stream)
                      : cu->cuMemcpy(pinned + bytes, pinned, bytes);
    }
}

/* clang-format off */
/* Two rows: the synchronous call and its Async form. */
#define COPIES(call, variant, ...)                                                  \
    {call, variant, .act = copy_step, .use = {__VA_ARGS__}, .flags = TRIAL_LEGACY}, \
    {call "Async", variant, .act = copy_step, .use = {__VA_ARGS__}}
/* Two rows: the call that makes something, and the one that gives it back. */
#define PAIR(maker, make, taker, take, variant, ...)                   \
    {maker, variant, .act = (make), .undo = (take), .use = {__VA_ARGS__}}, \
    {taker, variant, .prepare = (make), .act = (take), .use = {__VA_ARGS__}}
/* clang-format on */

const struct trial trials[] = {
    {"cuLaunchKernel", "", .act = launch},
    {"cuLaunchKernel", "legacy stream", .act = launch, .flags = TRIAL_LEGACY},
    {"cuLaunchHostFunc", "", .act = launch_on_host},

    PAIR("cuMemAlloc", allocate, "cuMemFree", release, "", .bytes = 256),
    PAIR("cuMemAlloc", allocate, "cuMemFree", release, "", .bytes = 64 * MIB),
    PAIR("cuMemAllocManaged", allocate_managed, "cuMemFree", release, "managed", .bytes = MIB),
    PAIR("cuMemHostAlloc", allocate_pinned, "cuMemFreeHost", release_pinned, "", .bytes = 256),
    PAIR("cuMemHostAlloc", allocate_pinned, "cuMemFreeHost", release_pinned, "", .bytes = 16 * MIB),
    PAIR("cuMemHostRegister", pin, "cuMemHostUnregister", unpin, "", .bytes = MIB),
    PAIR("cuMemAllocAsync", take_from_pool, "cuMemFreeAsync", give_to_pool, "", .bytes = 256),
    PAIR("cuMemAllocAsync", take_from_pool, "cuMemFreeAsync", give_to_pool, "", .bytes = 64 * MIB),
    {"cuMemFree", "from a pool", take_from_pool, release,
     .use = {.bytes = 256, .frees_nothing = true}},
    {"cuMemFree", "null", .act = release_null, .use = {.frees_nothing = true}},

    COPIES("cuMemcpyHtoD", "pageable", COPY_H2D, MEMORY_PAGEABLE, .bytes = 8),
    COPIES("cuMemcpyHtoD", "pageable", COPY_H2D, MEMORY_PAGEABLE, .bytes = 64 << 10),
    COPIES("cuMemcpyHtoD", "pageable", COPY_H2D, MEMORY_PAGEABLE, .bytes = MIB),
    COPIES("cuMemcpyHtoD", "pageable", COPY_H2D, MEMORY_PAGEABLE, .bytes = 4 * MIB),
    COPIES("cuMemcpyHtoD", "pageable", COPY_H2D, MEMORY_PAGEABLE, .bytes = 16 * MIB),
    COPIES("cuMemcpyHtoD", "pinned", COPY_H2D, MEMORY_PINNED, .bytes = 8),
    COPIES("cuMemcpyHtoD", "pinned", COPY_H2D, MEMORY_PINNED, .bytes = 16 * MIB),
    COPIES("cuMemcpyDtoH", "pageable", COPY_D2H, MEMORY_PAGEABLE, .bytes = 8),
    COPIES("cuMemcpyDtoH", "pageable", COPY_D2H, MEMORY_PAGEABLE, .bytes = 16 * MIB),
    COPIES("cuMemcpyDtoH", "pinned", COPY_D2H, MEMORY_PINNED, .bytes = 8),
    COPIES("cuMemcpyDtoH", "pinned", COPY_D2H, MEMORY_PINNED, .bytes = 16 * MIB),
    COPIES("cuMemcpyDtoD", "", COPY_D2D, MEMORY_DEVICE, .bytes = 8),
    COPIES("cuMemcpyDtoD", "", COPY_D2D, MEMORY_DEVICE, .bytes = 16 * MIB),
    COPIES("cuMemcpy", "host to host", COPY_H2H, MEMORY_PINNED, .bytes = 8),
    COPIES("cuMemcpy", "host to host", COPY_H2H, MEMORY_PINNED, .bytes = 16 * MIB),
    {"cuMemsetD8", "device", .act = set_memory, .use = {.memory = MEMORY_DEVICE, .bytes = 256},
     .flags = TRIAL_LEGACY},
    {"cuMemsetD8", "pinned", .act = set_memory, .use = {.memory = MEMORY_PINNED, .bytes = 256},
     .flags = TRIAL_LEGACY},

    PAIR("cuStreamCreate", create_stream, "cuStreamDestroy", destroy_stream, "", .bytes = 0),
    {"cuEventRecord", "", .act = record_event},
    {"cuEventSynchronize", "", .act = await_event},
    {"cuStreamSynchronize", "", .act = await_stream},
    {"cuStreamSynchronize", "legacy stream", .act = await_stream, .flags = TRIAL_LEGACY},
    {"cuCtxSynchronize", "", .act = await_device},
    {"cuMemGetInfo", "", .act = ask_free_memory},
    {"cuDeviceGetAttribute", "", .act = ask_attribute},
    {"cuCtxSetCacheConfig", "", .act = configure_cache},

    {"cuCtxSetLimit", "larger stack", NULL, grow_stack, shrink_stack, .flags = TRIAL_REALLOCATES},
    {"cuLaunchKernel", "larger stack", NULL, launch_deep, shrink_stack, .flags = TRIAL_REALLOCATES},
    {"cuLaunchKernel", "not yet loaded", open_library, launch_unloaded, close_library,
     .flags = TRIAL_LOADS},
    PAIR("cuModuleLoadData", load_module, "cuModuleUnload", unload_module, "", .bytes = 0),
};
const size_t trial_count = COUNT_OF(trials);
_Static_assert(COUNT_OF(trials) <= MAX_TRIALS, "struct probe has a result for each row");

struct trial_label trial_label(const struct trial *trial)
{
    struct trial_label label;
    uint64_t bytes = trial->use.bytes;
    snprintf(label.text, sizeof label.text, "%s%s%s%s%s", trial->call, *trial->variant ? ", " : "",
             trial->variant, bytes ? ", " : "", bytes ? size(bytes).text : "");
    return label;
}

enum verdict trial_expected(const struct trial *trial, enum pending pending)
{
    const struct api *api = api_find(trial->call);
    if (trial->flags & TRIAL_LOADS || api->kind == API_LOAD)
        return VERDICT_UNKNOWN;
    enum wait_scope scope = api_waits_for(api, &trial->use, default_profile.staging_bytes);
    if (scope == WAIT_DEVICE || trial->flags & TRIAL_REALLOCATES)
        return VERDICT_WAITS;
    bool ordered =
        pending == PENDING_SAME || (pending == PENDING_BLOCKING && trial->flags & TRIAL_LEGACY);
    return scope != WAIT_NOTHING && ordered ? VERDICT_WAITS : VERDICT_RETURNS;
}
