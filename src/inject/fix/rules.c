/* The table of driver calls. A call passes freely only if it is listed as one that cannot tell
 * whether earlier work has finished. One that is in no row ends all dropping of waits. */
#include "inject/fix/rules.h"

#include <fnmatch.h>
#include <stdio.h>

#include "api/api.h"
#include "inject/fix/cache.h"
#include "inject/fix/copies.h"
#include "inject/fix/driver.h"
#include "inject/fix/hazards.h"
#include "inject/fix/hooks.h"
#include "inject/fix/kernels.h"
#include "inject/fix/memory.h"
#include "inject/fix/sites.h"

static CUresult pay_first(struct call *call)
{
    gpus_pay(NULL, call->name);
    return whywait_forward(call);
}

/* The call's detail is the reason. */
static CUresult keep_from_now_on(struct call *call)
{
    hazard_from_now_on(call->detail);
    return pay_first(call);
}

void rules_lose_sight(const char *name)
{
    snprintf(ledger()->unknown_call, sizeof ledger()->unknown_call, "%s", name);
    hazard_from_now_on(FATE_UNKNOWN_CALL);
    gpus_pay(NULL, name);
}

static CUresult on_unknown(struct call *call)
{
    rules_lose_sight(call->name);
    return whywait_forward(call);
}

static CUresult on_event_wait(struct call *call)
{
    return gpu_pay_after(gpu_current(), call, whywait_forward(call));
}

static CUresult on_stream_wait(struct call *call)
{
    struct gpu *gpu = gpu_current();
    return gpu_pay_after(gpu, call, forward_wait(call, gpu, call_stream(call, call->word[0])));
}

/* Its newer form names a context, which is surely the current one only if there is no other. */
static CUresult on_context_wait(struct call *call)
{
    struct gpu *gpu = gpu_current();
    return gpu_pay_after(gpu, call, forward_wait(call, gpus_are_several() ? NULL : gpu, NULL));
}

static CUresult on_host_function(struct call *call)
{
    return submit_visible(call, call_stream(call, call->word[0]), FATE_HOST_WORK);
}

/* Its stream is not looked for, so only a wait for the whole context ends it. */
static CUresult on_batch_copy(struct call *call)
{
    if (gpus_paused)
        graphs_taint(FATE_HOST_WORK);
    return submit_visible(call, CU_STREAM_PER_THREAD, FATE_HOST_WORK);
}

static CUresult on_graph_node(struct call *call)
{
    graphs_taint(FATE_UNREAD);
    return whywait_forward(call);
}

static CUresult on_capture_begin(struct call *call)
{
    struct gpu *gpu = gpu_current();
    gpus_pay(NULL, call->name);
    if (gpu)
        cache_release_if_idle(gpu); /* it cannot be given up until the capture ends */
    gpus_paused++;
    CUresult result = pay_first(call);
    if (result != CUDA_SUCCESS)
        gpus_paused--;
    return result;
}

static bool is_in_capture(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    driver.StreamIsCapturing(stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Some errors end the capture and some do not, so the stream is asked. */
static CUresult on_capture_end(struct call *call)
{
    CUstream stream = call_stream(call, call->word[0]);
    bool was_capturing = is_in_capture(stream);
    CUresult result = whywait_forward(call);
    if (was_capturing && !is_in_capture(stream) && gpus_paused > 0)
        gpus_paused--;
    return result;
}

/* The call's detail says whether it creates the context. */
static CUresult on_context_switch(struct call *call)
{
    CUresult result = whywait_forward(call);
    struct gpu *gpu = result == CUDA_SUCCESS ? gpu_current() : NULL;
    if (gpu && call->detail)
        gpu->is_primary = false;
    return result;
}

enum teardown { DESTROYS, RESETS, RELEASES };

static bool was_ended_by(const struct call *call, const struct gpu *gpu)
{
    unsigned flags;
    int active = 0;
    if (call->detail == DESTROYS)
        return gpu->context == (CUcontext)call->word[0];
    if (!gpu->is_primary || gpu->device != (CUdevice)call->word[0])
        return false;
    if (call->detail == RELEASES)
        driver.DevicePrimaryCtxGetState(gpu->device, &flags, &active);
    return !active;
}

/* The driver takes back the cache's blocks with the rest. */
static CUresult on_teardown(struct call *call)
{
    gpus_paused++;
    CUresult result = pay_first(call);
    for (struct gpu *gpu = gpus; result == CUDA_SUCCESS && gpu < gpus + MAX_GPUS; gpu++) {
        CUcontext context = gpu->context;
        if (context && was_ended_by(call, gpu)) {
            gpu_forget(gpu);
            kernels_sweep(context);
            memory_sweep();
        }
    }
    gpus_paused--;
    return result;
}

static CUresult on_place(struct call *call, const CUmemLocation *place, CUmemAllocationType type)
{
    if (place->type == CU_MEM_LOCATION_TYPE_DEVICE && type == CU_MEM_ALLOCATION_TYPE_PINNED)
        return whywait_forward(call);
    hazard_from_now_on(type == CU_MEM_ALLOCATION_TYPE_PINNED ? FATE_PINNED : FATE_MANAGED);
    return pay_first(call);
}

static CUresult on_create_memory(struct call *call)
{
    const CUmemAllocationProp *asked = (const CUmemAllocationProp *)call->word[2];
    return asked ? on_place(call, &asked->location, asked->type) : whywait_forward(call);
}

static CUresult on_create_pool(struct call *call)
{
    const CUmemPoolProps *asked = (const CUmemPoolProps *)call->word[1];
    return asked ? on_place(call, &asked->location, asked->allocType) : whywait_forward(call);
}

static CUresult on_get_pool(struct call *call)
{
    const CUmemLocation *place = (const CUmemLocation *)call->word[1];
    return place ? on_place(call, place, (CUmemAllocationType)call->word[2])
                 : whywait_forward(call);
}

static CUresult on_set_access(struct call *call)
{
    hazard_note_mappings();
    return pay_first(call);
}

#define EXACT(handler_, detail_) .handle = (handler_), .exact = true, .detail = (detail_)

/* The first row that matches wins. */
static const struct rule rules[] = {
    {"cuGetProcAddress", .handle = on_get_proc_address},

    {"cuMemAlloc_v2", EXACT(on_alloc, 0)},
    {"cuMemAllocPitch_v2", EXACT(on_alloc_pitch, 0)},
    {"cuMemAllocHost_v2", EXACT(on_alloc_host, 0)},
    {"cuMemHostAlloc", EXACT(on_host_alloc, 0)},
    {"cuMemAllocManaged", EXACT(on_alloc_managed, 0)},
    {"cuMemHostRegister", .handle = on_register},
    {"cuMemFree_v2", EXACT(on_free, BLOCK_DEVICE)},
    {"cuMemFreeHost", EXACT(on_free, BLOCK_PINNED)},
    {"cuMemHostUnregister", EXACT(on_free, BLOCK_REGISTERED)},
    {"cuMemFreeAsync", EXACT(on_free_async, 0)},
    {"cuMemGetInfo_v2", EXACT(on_get_info, 0)},
    {"cuMemHostGetFlags cuMemHostGetDevicePointer_v2", EXACT(on_pointer_query, 1)},
    {"cuPointerGetAttribute cuMemGetAddressRange_v2", EXACT(on_pointer_query, 2)},
    {"cuPointerGetAttributes", EXACT(on_pointer_query, 3)},
    {"cuMemCreate", EXACT(on_create_memory, 0)},
    {"cuMemPoolCreate", EXACT(on_create_pool, 0)},
    {"cuMemGetDefaultMemPool cuMemGetMemPool", EXACT(on_get_pool, 0)},
    {"cuMemSetAccess cuMemPoolSetAccess", .handle = on_set_access},

    {"cuMemcpyHtoD_v2", EXACT(on_upload, 0)},
    {"cuMemcpy", EXACT(on_any_copy, 0)},
    {"cuMemcpyHtoDAsync_v2", EXACT(on_async_upload, 0)},
    {"cuMemcpyDtoH_v2", EXACT(on_download, 0)},
    {"cuMemcpy*BatchAsync", .handle = on_batch_copy},
    {"cuMemcpy[AD]to[AD]* cuMemcpyPeer* cuMemset* cuStreamWriteValue*", .handle = on_device_copy},
    {"cuMemcpy[AD]toH* cuMemcpyHtoA* cuMemcpyAsync cuMemcpy[23]D* cuMemBatchDecompressAsync",
     .handle = on_host_copy},

    {"cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary", EXACT(on_load_module, 0)},
    {"cuLibraryLoadData", EXACT(on_load_library, 0)},
    {"cuModuleLoad cuLibraryLoadFromFile", EXACT(on_load_file, 0)},
    {"cuModuleUnload cuLibraryUnload", EXACT(on_unload, 0)},
    {"cuModuleGetFunction cuLibraryGetKernel", EXACT(on_get_kernel, 0)},
    {"cuLibraryGetModule cuKernelGetFunction", EXACT(on_get_alias, 0)},
    {"cuModuleGetGlobal_v2 cuLibraryGetGlobal", EXACT(on_get_global, 0)},
    {"cuLaunchKernel cuLaunchCooperativeKernel", EXACT(on_launch, 0)},
    {"cuLaunchKernelEx", EXACT(on_launch_ex, 0)},
    {"cuLaunchHostFunc cuStreamAddCallback cuStreamWaitValue* cuStreamBatchMemOp",
     .handle = on_host_function},

    {"cuStreamBeginCapture cuStreamBeginCaptureToGraph", .handle = on_capture_begin},
    {"cuStreamEndCapture", .handle = on_capture_end},
    {"cuGraphLaunch", EXACT(on_graph_launch, 0)},
    {"cuGraphAdd*Node cuGraph*SetParams", .handle = on_graph_node},

    {"cuCtxSynchronize", .handle = on_context_wait},
    {"cuStreamSynchronize", EXACT(on_stream_wait, 0)},
    {"cuEventSynchronize", .handle = on_event_wait},
    {"cuStreamDestroy", .handle = on_stream_destroy},
    {"cuCtxCreate", .handle = on_context_switch, .detail = true},
    {"cuCtxSetCurrent cuCtxPushCurrent", .handle = on_context_switch},
    {"cuCtxDestroy", .handle = on_teardown, .detail = DESTROYS},
    {"cuDevicePrimaryCtxReset", .handle = on_teardown, .detail = RESETS},
    {"cuDevicePrimaryCtxRelease", .handle = on_teardown, .detail = RELEASES},

    {"cuLibraryGetManaged", .handle = keep_from_now_on, .detail = FATE_MANAGED},
    {"cuCtxEnablePeerAccess cuMulticast* cuGreenCtx* cuCtxFromGreenCtx", .handle = keep_from_now_on,
     .detail = FATE_PEERS},
    {"cuIpc* cuMem*Export* cu*Import* cu*External* cuMemGetHandleForAddressRange cuGraphics* cuGL* "
     "cuEGL* cuVDPAU* cuEventCreateFrom* cuPointerSetAttribute cuFlushGPUDirectRDMAWrites",
     .handle = keep_from_now_on, .detail = FATE_SHARED},

    /* These can tell, or take away what pending work may use. */
    {"cuEventQuery cuStreamQuery cuEventElapsedTime cu*ArrayDestroy cu*ObjectDestroy "
     "cuTexRefDestroy cuTexRefSet* cuSurfRefSet* cuMemUnmap cuMemRelease cuMemAddressFree "
     "cuMemMapArrayAsync cuMemPoolDestroy cuMemPoolTrimTo cuMemPool?etAttribute cuDevice*GraphMem* "
     "cuGraph*Destroy* cuGraphExecUpdate cu*UserObject* cuCtxSet* cuCtxResetPersistingL2Cache "
     "cuCtxDisablePeerAccess cuDevicePrimaryCtxSetFlags cuProfiler* cuCheckpoint* cuLogs* "
     "cuCoredump*",
     .handle = pay_first},

    /* These ask about what never changes, prepare work, or take their turn on the device. */
    {"cuInit cuDriverGet* cuGetE* cuDevice* cuDevResource* cuDevSm* cuCtxGet* cuCtxPopCurrent "
     "cuCtxRecordEvent cuCtxWaitEvent cuModuleGet* cuModuleEnumerateFunctions cuLibraryGet* "
     "cuLibraryEnumerateKernels cuLink* cuKernel* cuFunc* cuParamSet* cuOccupancy* cuTensorMap* "
     "cuEventCreate cuEventDestroy cuEventRecord* cuStreamCreate cuStreamCreateWithPriority "
     "cuStreamGet* cuStream*Attribute* cuStreamIsCapturing cuStreamUpdateCaptureDependencies "
     "cuStreamWaitEvent cuStreamAttachMemAsync cuThreadExchangeStreamCaptureMode cuGraph* "
     "cuMemAllocAsync cuMemAllocFromPoolAsync cuMemSetMemPool cuMemPoolGetAccess cuMemGetAccess "
     "cuMemGetAllocation* cuMemRetainAllocationHandle cuMemAddressReserve cuMemMap cuMemAdvise "
     "cuMemPrefetch* cuMemDiscard* cuMemRangeGet* cuArray* cuMipmappedArray* cuTex* cuSurf*",
     .handle = whywait_forward},
};

static const struct rule unknown = {"", .handle = on_unknown};

/* Copies the row's name whose stem matches into `found`. */
static bool find_in(const struct rule *rule, const char *stem, char *found, size_t room)
{
    for (const char *at = rule->names; *at; at += *at == ' ') {
        size_t length = strcspn(at, " ");
        snprintf(found, room, "%.*s", (int)strcspn(at, " _"), at);
        if (fnmatch(found, stem, 0) == 0)
            return snprintf(found, room, "%.*s", (int)length, at) > 0;
        at += length;
    }
    return false;
}

static bool is_exactly(const char *symbol, const char *name, enum form form)
{
    size_t length = strlen(name) - (api_is_per_thread(name) ? strlen("_ptsz") : 0);
    if (form == FORM_SYMBOL)
        return length == strlen(symbol) && strncmp(symbol, name, length) == 0;
    return form == FORM_CURRENT;
}

const struct rule *rule_for(const char *name, enum form form)
{
    char stem[128], symbol[128];
    snprintf(stem, sizeof stem, "%.*s", (int)api_stem(name), name);
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (find_in(rule, stem, symbol, sizeof symbol))
            return !rule->exact || is_exactly(symbol, name, form) ? rule : &unknown;
    return &unknown;
}
