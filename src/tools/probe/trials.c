/* The table of calls to try, and the steps that its rows are made of. Taken together, a row's steps
 * leave the GPU as they found it, so rows can be repeated in any order. */
#include "tools/probe/trials.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "model/profile.h"

/* Begins the definition of a trial_step. Few of them need both parameters. */
#define STEP(name)                                                \
    static unsigned name(struct gpu *gpu __attribute__((unused)), \
                         const struct trial *trial __attribute__((unused)))

enum { DEFAULT_STACK_BYTES = 1024 };

static CUstream stream_of(const struct gpu *gpu, const struct trial *trial)
{
    if (trial->flags & TRIAL_LEGACY)
        return NULL;
    return gpu->streams[BUSY_SAME];
}

/* Launches and code. */

STEP(launch)
{
    return try_launch(gpu->empty_kernel, stream_of(gpu, trial));
}

STEP(launch_deep)
{
    return try_launch(gpu->deep_kernel, stream_of(gpu, trial));
}

static void do_nothing(void *data __attribute__((unused)))
{
}

STEP(launch_on_host)
{
    return driver.LaunchHostFunc(stream_of(gpu, trial), do_nothing, NULL);
}

STEP(load_module)
{
    return driver.ModuleLoadData(&gpu->made.module, probe_ptx);
}

STEP(unload_module)
{
    return driver.ModuleUnload(gpu->made.module);
}

/* A library's kernel gets onto the GPU only at its first launch. */
STEP(load_library)
{
    unsigned result =
        driver.LibraryLoadData(&gpu->made.library, probe_ptx, NULL, NULL, 0, NULL, NULL, 0);
    if (result != CUDA_SUCCESS)
        return result;

    return driver.LibraryGetKernel(&gpu->made.kernel, gpu->made.library, "empty");
}

/* cuLaunchKernel accepts a CUkernel in place of a CUfunction. */
STEP(launch_from_library)
{
    return try_launch((CUfunction)gpu->made.kernel, stream_of(gpu, trial));
}

STEP(unload_library)
{
    return driver.LibraryUnload(gpu->made.library);
}

/* Memory. */

STEP(alloc_device)
{
    return driver.MemAlloc_v2(&gpu->made.memory, trial->use.bytes);
}

STEP(alloc_managed)
{
    return driver.MemAllocManaged(&gpu->made.memory, trial->use.bytes, CU_MEM_ATTACH_GLOBAL);
}

STEP(free_device)
{
    return driver.MemFree_v2(gpu->made.memory);
}

STEP(free_null)
{
    return driver.MemFree_v2(0);
}

STEP(alloc_async)
{
    return driver.MemAllocAsync(&gpu->made.memory, trial->use.bytes, stream_of(gpu, trial));
}

STEP(free_async)
{
    return driver.MemFreeAsync(gpu->made.memory, stream_of(gpu, trial));
}

STEP(alloc_pinned)
{
    return driver.MemHostAlloc(&gpu->made.pinned, trial->use.bytes, 0);
}

STEP(free_pinned)
{
    return driver.MemFreeHost(gpu->made.pinned);
}

STEP(register_host)
{
    return driver.MemHostRegister_v2(gpu->pageable, trial->use.bytes, 0);
}

STEP(unregister_host)
{
    return driver.MemHostUnregister(gpu->pageable);
}

STEP(set_memory)
{
    CUdeviceptr target = gpu->on_device;
    if (trial->use.memory == MEMORY_PINNED)
        target = (uintptr_t)gpu->pinned;

    return driver.MemsetD8_v2(target, 1, trial->use.bytes);
}

/* A copy within one buffer goes from its start to the bytes just after. */
static unsigned copy_synchronously(CUdeviceptr device, char *host, const struct api_use *use)
{
    switch (use->direction) {
    case COPY_H2D:
        return driver.MemcpyHtoD_v2(device, host, use->bytes);
    case COPY_D2H:
        return driver.MemcpyDtoH_v2(host, device, use->bytes);
    case COPY_D2D:
        return driver.MemcpyDtoD_v2(device + use->bytes, device, use->bytes);
    default:
        return driver.Memcpy((uintptr_t)host + use->bytes, (uintptr_t)host, use->bytes);
    }
}

static unsigned copy_in_stream(CUdeviceptr device, char *host, const struct api_use *use,
                               CUstream stream)
{
    switch (use->direction) {
    case COPY_H2D:
        return driver.MemcpyHtoDAsync_v2(device, host, use->bytes, stream);
    case COPY_D2H:
        return driver.MemcpyDtoHAsync_v2(host, device, use->bytes, stream);
    case COPY_D2D:
        return driver.MemcpyDtoDAsync_v2(device + use->bytes, device, use->bytes, stream);
    default:
        return driver.MemcpyAsync((uintptr_t)host + use->bytes, (uintptr_t)host, use->bytes,
                                  stream);
    }
}

unsigned trial_copy(struct gpu *gpu, const struct trial *trial)
{
    char *host = trial->use.memory == MEMORY_PINNED ? gpu->pinned : gpu->pageable;

    if (trial->flags & TRIAL_LEGACY)
        return copy_synchronously(gpu->on_device, host, &trial->use);
    return copy_in_stream(gpu->on_device, host, &trial->use, stream_of(gpu, trial));
}

/* Streams, events and explicit waits. */

STEP(create_stream)
{
    return driver.StreamCreate(&gpu->made.stream, CU_STREAM_DEFAULT);
}

STEP(destroy_stream)
{
    return driver.StreamDestroy_v2(gpu->made.stream);
}

STEP(record_event)
{
    return driver.EventRecord(gpu->event, stream_of(gpu, trial));
}

STEP(sync_event)
{
    unsigned result = record_event(gpu, trial);
    if (result != CUDA_SUCCESS)
        return result;

    return driver.EventSynchronize(gpu->event);
}

STEP(sync_stream)
{
    return driver.StreamSynchronize(stream_of(gpu, trial));
}

STEP(sync_device)
{
    return driver.CtxSynchronize();
}

/* Queries and limits. */

STEP(get_memory_info)
{
    size_t free_bytes, total_bytes;
    return driver.MemGetInfo_v2(&free_bytes, &total_bytes);
}

STEP(get_attribute)
{
    int sms;
    return driver.DeviceGetAttribute(&sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu->device);
}

STEP(set_cache_config)
{
    return driver.CtxSetCacheConfig(CU_FUNC_CACHE_PREFER_NONE);
}

STEP(grow_stack)
{
    return driver.CtxSetLimit(CU_LIMIT_STACK_SIZE, 2 * DEFAULT_STACK_BYTES);
}

STEP(reset_stack)
{
    return driver.CtxSetLimit(CU_LIMIT_STACK_SIZE, DEFAULT_STACK_BYTES);
}

/* clang-format off */

/* Two rows: a synchronous copy, and its Async form. */
#define COPIES(call, variant, copy_direction, host_memory, copy_bytes)                        \
    {call, variant, .act = trial_copy, .flags = TRIAL_LEGACY,                                 \
     .use = {.direction = (copy_direction), .memory = (host_memory), .bytes = (copy_bytes)}}, \
    {call "Async", variant, .act = trial_copy,                                                \
     .use = {.direction = (copy_direction), .memory = (host_memory), .bytes = (copy_bytes)}}

/* Two rows: the call that creates something, and the one that destroys it. */
#define PAIR(create_call, create, destroy_call, destroy, variant, object_bytes)               \
    {create_call, variant, .act = (create), .undo = (destroy), .use.bytes = (object_bytes)},  \
    {destroy_call, variant, .prepare = (create), .act = (destroy), .use.bytes = (object_bytes)}

/* clang-format on */

const struct trial trials[] = {
    {"cuLaunchKernel", .act = launch},
    {"cuLaunchKernel", "legacy stream", .act = launch, .flags = TRIAL_LEGACY},
    {"cuLaunchHostFunc", .act = launch_on_host},

    PAIR("cuMemAlloc", alloc_device, "cuMemFree", free_device, NULL, 256),
    PAIR("cuMemAlloc", alloc_device, "cuMemFree", free_device, NULL, 64 * MIB),
    PAIR("cuMemAllocManaged", alloc_managed, "cuMemFree", free_device, "managed", MIB),
    PAIR("cuMemHostAlloc", alloc_pinned, "cuMemFreeHost", free_pinned, NULL, 256),
    PAIR("cuMemHostAlloc", alloc_pinned, "cuMemFreeHost", free_pinned, NULL, 16 * MIB),
    PAIR("cuMemHostRegister", register_host, "cuMemHostUnregister", unregister_host, NULL, MIB),
    PAIR("cuMemAllocAsync", alloc_async, "cuMemFreeAsync", free_async, NULL, 256),
    PAIR("cuMemAllocAsync", alloc_async, "cuMemFreeAsync", free_async, NULL, 64 * MIB),
    {"cuMemFree", "from a pool", .prepare = alloc_async, .act = free_device,
     .use = {.bytes = 256, .frees_nothing = true}},
    {"cuMemFree", "null", .act = free_null, .use.frees_nothing = true},

    COPIES("cuMemcpyHtoD", "pageable", COPY_H2D, MEMORY_PAGEABLE, 8),
    COPIES("cuMemcpyHtoD", "pageable", COPY_H2D, MEMORY_PAGEABLE, 64 * KIB),
    COPIES("cuMemcpyHtoD", "pageable", COPY_H2D, MEMORY_PAGEABLE, MIB),
    COPIES("cuMemcpyHtoD", "pageable", COPY_H2D, MEMORY_PAGEABLE, 4 * MIB),
    COPIES("cuMemcpyHtoD", "pageable", COPY_H2D, MEMORY_PAGEABLE, 16 * MIB),
    COPIES("cuMemcpyHtoD", "pinned", COPY_H2D, MEMORY_PINNED, 8),
    COPIES("cuMemcpyHtoD", "pinned", COPY_H2D, MEMORY_PINNED, 16 * MIB),
    COPIES("cuMemcpyDtoH", "pageable", COPY_D2H, MEMORY_PAGEABLE, 8),
    COPIES("cuMemcpyDtoH", "pageable", COPY_D2H, MEMORY_PAGEABLE, 16 * MIB),
    COPIES("cuMemcpyDtoH", "pinned", COPY_D2H, MEMORY_PINNED, 8),
    COPIES("cuMemcpyDtoH", "pinned", COPY_D2H, MEMORY_PINNED, 16 * MIB),
    COPIES("cuMemcpyDtoD", NULL, COPY_D2D, MEMORY_DEVICE, 8),
    COPIES("cuMemcpyDtoD", NULL, COPY_D2D, MEMORY_DEVICE, 16 * MIB),
    COPIES("cuMemcpy", "host to host", COPY_H2H, MEMORY_PINNED, 8),
    COPIES("cuMemcpy", "host to host", COPY_H2H, MEMORY_PINNED, 16 * MIB),
    {"cuMemsetD8", "device", .act = set_memory, .use = {.memory = MEMORY_DEVICE, .bytes = 256},
     .flags = TRIAL_LEGACY},
    {"cuMemsetD8", "pinned", .act = set_memory, .use = {.memory = MEMORY_PINNED, .bytes = 256},
     .flags = TRIAL_LEGACY},

    PAIR("cuStreamCreate", create_stream, "cuStreamDestroy", destroy_stream, NULL, 0),
    {"cuEventRecord", .act = record_event},
    {"cuEventSynchronize", .act = sync_event},
    {"cuStreamSynchronize", .act = sync_stream},
    {"cuStreamSynchronize", "legacy stream", .act = sync_stream, .flags = TRIAL_LEGACY},
    {"cuCtxSynchronize", .act = sync_device},
    {"cuMemGetInfo", .act = get_memory_info},
    {"cuDeviceGetAttribute", .act = get_attribute},
    {"cuCtxSetCacheConfig", .act = set_cache_config},

    {"cuCtxSetLimit", "larger stack", .act = grow_stack, .undo = reset_stack,
     .flags = TRIAL_REALLOCATES},
    {"cuLaunchKernel", "larger stack", .act = launch_deep, .undo = reset_stack,
     .flags = TRIAL_REALLOCATES},
    {"cuLaunchKernel", "not yet loaded", .prepare = load_library, .act = launch_from_library,
     .undo = unload_library, .flags = TRIAL_LOADS},
    PAIR("cuModuleLoadData", load_module, "cuModuleUnload", unload_module, NULL, 0),
};

const size_t trial_count = COUNT_OF(trials);
_Static_assert(COUNT_OF(trials) <= MAX_TRIALS, "struct probe has a result for each row");

static void add_to_label(struct trial_label *label, const char *detail)
{
    size_t length = strlen(label->text);
    snprintf(label->text + length, sizeof label->text - length, ", %s", detail);
}

struct trial_label trial_label(const struct trial *trial)
{
    struct trial_label label;
    snprintf(label.text, sizeof label.text, "%s", trial->call);

    if (trial->variant)
        add_to_label(&label, trial->variant);
    if (trial->use.bytes)
        add_to_label(&label, size(trial->use.bytes).text);
    return label;
}

/* Work in the legacy stream comes after that of every blocking stream. */
static bool is_ordered_after(const struct trial *trial, enum busy_stream busy)
{
    return busy == BUSY_SAME || (busy == BUSY_BLOCKING && (trial->flags & TRIAL_LEGACY));
}

enum verdict trial_expected(const struct trial *trial, enum busy_stream busy)
{
    const struct api *api = api_find(trial->call);
    if ((trial->flags & TRIAL_LOADS) || api->kind == API_LOAD)
        return VERDICT_UNKNOWN;

    enum wait_scope scope = api_waits_for(api, &trial->use, default_profile.staging_bytes);
    if (scope == WAIT_DEVICE || (trial->flags & TRIAL_REALLOCATES))
        return VERDICT_WAITS;
    if (scope != WAIT_NOTHING && is_ordered_after(trial, busy))
        return VERDICT_WAITS;
    return VERDICT_RETURNS;
}
