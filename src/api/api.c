/* The one table of CUDA calls, and the rules for when they wait. The rules were measured on an
 * H100 with driver 580; `whywait probe` repeats the measurements on any machine. */
#include "api/api.h"

#include <string.h>

/* The first row that matches wins, so Async forms precede the patterns that would cover them. */
static const struct api apis[] = {
    {"cudaLaunchHostFunc cudaStreamAddCallback cuLaunchHostFunc cuStreamAddCallback",
     .kind = API_HOST_FUNCTION},
    {"cudaLaunch* cuLaunch*", .kind = API_LAUNCH},
    {"cudaGraphLaunch cuGraphLaunch", .kind = API_GRAPH_LAUNCH},

    {"cudaMemcpyToSymbolAsync cuMemcpyHto*Async", API_COPY, true, .direction = COPY_H2D},
    {"cudaMemcpyFromSymbolAsync cuMemcpy*toHAsync", API_COPY, true, .direction = COPY_D2H},
    {"cudaMemcpy*Peer*Async cuMemcpy*Peer*Async cuMemcpyDtoDAsync", API_COPY, true,
     .direction = COPY_D2D},
    {"cudaMemcpy*Async cuMemcpy*Async", API_COPY, .async = true},
    {"cudaMemcpyToSymbol cuMemcpyHto*", API_COPY, .direction = COPY_H2D},
    {"cudaMemcpyFromSymbol cuMemcpy*toH", API_COPY, .direction = COPY_D2H},
    {"cudaMemcpy*Peer cuMemcpy*Peer cuMemcpy*toD cuMemcpy*toA", API_COPY, .direction = COPY_D2D},
    {"cudaMemcpy* cuMemcpy*", .kind = API_COPY},
    {"cudaMemset*Async cuMemset*Async", API_MEMSET, .async = true},
    {"cudaMemset* cuMemset*", .kind = API_MEMSET},
    {"cudaMemPrefetchAsync cuMemPrefetchAsync cuStreamWaitValue* cuStreamWriteValue* "
     "cuStreamBatchMemOp",
     .kind = API_STREAM_TASK},

    {"cudaMalloc*Async cuMemAlloc*Async", API_POOL_ALLOC, .memory = MEMORY_DEVICE},
    {"cudaFreeAsync cuMemFreeAsync", API_POOL_FREE, .memory = MEMORY_DEVICE},
    {"cudaMallocHost cudaHostAlloc cudaHostRegister cuMemAllocHost cuMemHostAlloc "
     "cuMemHostRegister",
     API_ALLOC, .memory = MEMORY_PINNED},
    {"cudaMallocManaged cuMemAllocManaged", API_ALLOC, .memory = MEMORY_MANAGED},
    {"cudaMalloc* cuMemAlloc cuMemAllocPitch cuArrayCreate cuArray3DCreate cuMipmappedArrayCreate",
     API_ALLOC, .memory = MEMORY_DEVICE},
    {"cudaFreeHost cudaHostUnregister cuMemFreeHost cuMemHostUnregister", API_FREE,
     .memory = MEMORY_PINNED},
    {"cudaFree* cuMemFree cuArrayDestroy cuMipmappedArrayDestroy", API_FREE,
     .memory = MEMORY_DEVICE},
    {"cudaHostGetDevicePointer cudaIpc*MemHandle cuMemHostGetDevicePointer cuIpc*MemHandle "
     "cuLibraryGetManaged cuMemExportToShareableHandle",
     .kind = API_SHARE},

    {"cudaDeviceSynchronize cudaThreadSynchronize cuCtxSynchronize", .kind = API_SYNC_DEVICE},
    {"cudaStreamSynchronize cuStreamSynchronize", .kind = API_SYNC_STREAM},
    {"cudaEventSynchronize cuEventSynchronize", .kind = API_SYNC_EVENT},
    {"cudaStreamQuery cuStreamQuery", .kind = API_QUERY_STREAM},
    {"cudaEventQuery cuEventQuery", .kind = API_QUERY_EVENT},
    {"cudaEventRecord* cuEventRecord*", .kind = API_EVENT_RECORD},
    {"cudaEventElapsedTime cuEventElapsedTime", .kind = API_EVENT_ELAPSED},
    {"cudaStreamWaitEvent cuStreamWaitEvent", .kind = API_STREAM_WAIT},
    {"cudaStreamCreate* cuStreamCreate cuStreamCreateWithPriority cuGreenCtxStreamCreate",
     .kind = API_STREAM_CREATE},
    {"cudaStreamBeginCapture* cuStreamBeginCapture*", .kind = API_CAPTURE_BEGIN},
    {"cudaStreamEndCapture cuStreamEndCapture", .kind = API_CAPTURE_END},

    {"cudaInitDevice cuInit cuCtxCreate cuDevicePrimaryCtxRetain", .kind = API_INIT},
    {"cudaDeviceReset cudaThreadExit cuCtxDestroy cuCtxDetach cuDevicePrimaryCtxReset "
     "cuDevicePrimaryCtxRelease",
     .kind = API_TEARDOWN},
    {"cudaLibraryLoad* cudaFuncGetAttributes cuModuleLoad* cuModuleUnload cuModuleGetFunction "
     "cuModuleGetGlobal cuLibraryLoad* cuLibraryUnload cuLibraryGetModule cuLibraryGetGlobal "
     "cuLibraryGetKernel cuKernelGetFunction cuFuncLoad cuLink*",
     .kind = API_LOAD},
    {"cudaDeviceSetLimit cudaDeviceSet*Config cudaFuncSet* cudaThreadSetLimit cuCtxSetLimit "
     "cuCtxSet*Config cuFuncSetAttribute cuFuncSet*Config cuKernelSet*",
     .kind = API_CONFIGURE},
    {"cudaProfilerStart cuProfilerStart", .kind = API_PROFILER_START},
    {"cudaProfilerStop cuProfilerStop", .kind = API_PROFILER_STOP},

    {"cudaGetLastError cudaPeekAtLastError cudaGetError* cudaGetDevice cudaStreamIsCapturing "
     "cudaStreamGet* cudaDeviceGetAttribute cudaPointerGetAttributes cuGetProcAddress cuGetError* "
     "cuGetExportTable cuDriverGetVersion cuDeviceGet* cuDeviceTotalMem cuCtxGet* cuCtxSetCurrent "
     "cuCtxP*Current cuDevicePrimaryCtxGetState cuKernelGetName cuFuncGetName "
     "cuModuleGetLoadingMode cuStreamIsCapturing cuStreamGet* cuPointerGet* cuMemGetAddressRange "
     "cuThreadExchangeStreamCaptureMode cuTensorMap*",
     .kind = API_TRIVIAL},
};

static const struct api other = {"", .kind = API_OTHER};

static bool matches(const char *pattern, const char *pattern_end, const char *name, const char *end)
{
    for (; pattern < pattern_end && *pattern != '*'; pattern++, name++)
        if (name == end || *name != *pattern)
            return false;
    if (pattern == pattern_end)
        return name == end;
    for (; name <= end; name++)
        if (matches(pattern + 1, pattern_end, name, end))
            return true;
    return false;
}

size_t api_stem(const char *name)
{
    return strncmp(name, "cu", 2) == 0 ? strcspn(name, "_") : strlen(name);
}

const struct api *api_find(const char *name)
{
    const char *end = name + api_stem(name);
    for (size_t i = 0; i < sizeof apis / sizeof *apis; i++) {
        for (const char *pattern = apis[i].names; *pattern;) {
            const char *pattern_end = pattern + strcspn(pattern, " ");
            if (matches(pattern, pattern_end, name, end))
                return &apis[i];
            pattern = pattern_end + (*pattern_end == ' ');
        }
    }
    return &other;
}

bool api_is_per_thread(const char *name)
{
    return strstr(name, "_ptsz") || strstr(name, "_ptds");
}

static enum wait_scope copy_waits_for(const struct api *api, const struct api_use *use,
                                      uint64_t staging_bytes)
{
    bool pageable = use->memory == MEMORY_PAGEABLE;
    switch (use->direction) {
    case COPY_H2H:
        return WAIT_STREAM;
    case COPY_D2H:
        return pageable || !api->async ? WAIT_OWN : WAIT_NOTHING;
    case COPY_H2D:
        if (pageable) /* it returns once the last piece is staged, before that has arrived */
            return !api->async || use->bytes > staging_bytes ? WAIT_STREAM : WAIT_NOTHING;
        return api->async ? WAIT_NOTHING : WAIT_OWN;
    default:
        return WAIT_NOTHING;
    }
}

enum wait_scope api_waits_for(const struct api *api, const struct api_use *use,
                              uint64_t staging_bytes)
{
    switch (api->kind) {
    case API_COPY:
        return copy_waits_for(api, use, staging_bytes);
    case API_MEMSET:
        return !api->async && use->memory == MEMORY_PINNED ? WAIT_OWN : WAIT_NOTHING;
    case API_FREE:
        return use->frees_nothing ? WAIT_NOTHING : WAIT_DEVICE;
    case API_SYNC_DEVICE:
    case API_TEARDOWN:
        return WAIT_DEVICE;
    case API_SYNC_STREAM:
        return WAIT_STREAM;
    case API_SYNC_EVENT:
        return WAIT_EVENT;
    default:
        return WAIT_NOTHING;
    }
}

static const char *const behaviours[API_KIND_COUNT] = {
    [API_TRIVIAL] = "Returns at once.",
    [API_INIT] = "Starts the driver or a context, which takes hundreds of milliseconds, once.",
    [API_TEARDOWN] = "Waits for all of the context's work when it destroys the context.",
    [API_LOAD] = "May load or compile code, and loading may wait for all of the context's work.",
    [API_CONFIGURE] = "Waits for all of the context's work when the change makes the driver "
                      "reallocate, as a new stack size does.",
    [API_LAUNCH] = "Returns at once, unless launches are made blocking, the queue is full, the "
                   "kernel's code must be loaded, or it needs more local memory than any before.",
    [API_GRAPH_LAUNCH] = "Returns at once, unless the queue is full.",
    [API_HOST_FUNCTION] = "Returns at once. Later work in the stream waits for the function.",
    [API_COPY] = "Waits for earlier work in the default stream, and so in all blocking streams, "
                 "unless it copies from device to device.",
    [API_MEMSET] = "Returns at once, unless it is the synchronous form and sets pinned memory.",
    [API_STREAM_TASK] = "Returns at once, and takes its turn in the stream.",
    [API_ALLOC] = "Waits for no GPU work, but costs time itself; pinning costs most.",
    [API_FREE] = "Waits for all of the context's work, in every stream, unless the pointer is "
                 "null or came from cudaMallocAsync.",
    [API_POOL_ALLOC] = "Returns at once while the pool has memory.",
    [API_POOL_FREE] = "Returns at once; the memory is reused in stream order.",
    [API_SYNC_DEVICE] = "Waits for all of the context's work, in every stream.",
    [API_SYNC_STREAM] = "Waits for the stream's work. On the legacy default stream that includes "
                        "all blocking streams.",
    [API_SYNC_EVENT] = "Waits for the work that preceded the event's last record.",
    [API_QUERY_STREAM] = "Returns at once; a loop around it is a wait.",
    [API_QUERY_EVENT] = "Returns at once; a loop around it is a wait.",
    [API_EVENT_RECORD] = "Returns at once. On the legacy default stream it orders all blocking "
                         "streams, as any work there does.",
    [API_STREAM_WAIT] = "Returns at once: the stream waits, not the host.",
};

const char *api_behaviour(const struct api *api)
{
    if (api->kind == API_COPY && api->async)
        return "Returns at once with pinned or device memory. Waits for the stream when it "
               "downloads to pageable memory, uploads more than about 2 MiB from it, or copies "
               "from host to host.";
    return behaviours[api->kind] ? behaviours[api->kind] : "Not known to wait for GPU work.";
}
