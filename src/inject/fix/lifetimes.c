/* A context is known from when it first becomes current, and all that was kept for it is forgotten
 * when it ends. The driver takes back the cache's blocks with the rest. */
#include "inject/fix/lifetimes.h"

#include "inject/common/driver.h"
#include "inject/fix/allocations.h"
#include "inject/fix/contexts.h"
#include "inject/fix/forward.h"
#include "inject/fix/kernels.h"

CUresult on_context_create(struct call *call)
{
    CUresult result = whywait_forward(call);
    if (result != CUDA_SUCCESS)
        return result;

    struct gpu *gpu = gpu_current();
    if (gpu)
        gpu->is_primary = false;
    return CUDA_SUCCESS;
}

CUresult on_context_switch(struct call *call)
{
    CUresult result = whywait_forward(call);

    if (result == CUDA_SUCCESS)
        gpu_current();
    return result;
}

static bool was_ended_by(const struct call *call, const struct gpu *gpu)
{
    if (call->api->safety == SAFETY_CONTEXT_DESTROY)
        return gpu->context == call_pointer(call, ARG_HANDLE);

    if (!gpu->is_primary || gpu->device != (CUdevice)call_int(call, ARG_DEVICE))
        return false;
    if (call->api->safety == SAFETY_PRIMARY_RESET)
        return true;

    /* A release ends the context only if it was the last reference. */
    unsigned flags;
    int is_active = 0;
    driver.DevicePrimaryCtxGetState(gpu->device, &flags, &is_active);
    return !is_active;
}

static void forget_ended_contexts(const struct call *call)
{
    for (struct gpu *gpu = gpus; gpu < gpus + gpus_used; gpu++) {
        CUcontext context = gpu->context;
        if (!context || !was_ended_by(call, gpu))
            continue;

        gpu_forget(gpu);
        kernels_sweep(context);
        allocations_sweep();
    }
}

CUresult on_teardown(struct call *call)
{
    gpus_paused++;
    CUresult result = finish_and_forward(call);
    if (result == CUDA_SUCCESS)
        forget_ended_contexts(call);
    gpus_paused--;

    return result;
}
