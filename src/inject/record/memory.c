/* Sends each call to the file that looks at its memory, and reads the few arguments that only the
 * account needs. */
#include "inject/record/memory.h"

#include "api/api.h"
#include "api/reach.h"
#include "inject/common/addresses.h"
#include "inject/common/parameters.h"
#include "inject/record/address_log.h"
#include "inject/record/contents.h"
#include "inject/record/counting.h"
#include "inject/record/in_place.h"
#include "inject/record/migrations.h"

void memory_start(void)
{
    contents_start();
    in_place_start();
    migrations_prepare();
}

struct handed {
    CUfunction function; /* NULL if the call is not one whose arguments we know */
    void **parameters, **extra;
};

/* A per-thread twin has the same arguments. */
static struct handed handed_to_kernel(CUpti_CallbackId id, const void *params)
{
    const cuLaunchKernel_params *plain = params;
    const cuLaunchKernelEx_params *extended = params;
    const cuLaunchCooperativeKernel_params *cooperative = params;

    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
        return (struct handed){plain->f, plain->kernelParams, plain->extra};
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
        return (struct handed){extended->f, extended->kernelParams, extended->extra};
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
        return (struct handed){cooperative->f, cooperative->kernelParams, NULL};
    default:
        return (struct handed){0};
    }
}

uint64_t memory_of_launch(CUpti_CallbackId id, const void *params, layout_memo *memo)
{
    struct handed handed = handed_to_kernel(id, params);
    struct address_set set;
    addresses_clear(&set);

    if (!handed.function ||
        !parameters_collect_with_memo(&set, handed.function, handed.parameters, handed.extra, memo))
        return 0;

    in_place_note_named(&set);
    in_place_read(&set);
    return addresses_record(&set);
}

/* The key of what pinned blocks hold after a wait, or 0. The host may have given a running kernel
 * an address through one. */
static uint64_t record_wait(void)
{
    struct address_set set;
    addresses_clear(&set);

    in_place_read(&set);
    return set.count ? addresses_record(&set) : 0;
}

static void note_allocation(const struct api *api, const struct call_record *call)
{
    addresses_note_range(call->object, call->bytes);

    if (memory_is_shared_with_host(api->memory))
        contents_note_visible_memory();
    if (api->memory == MEMORY_PINNED)
        in_place_note_pinned(call->object, call->bytes);
    if (api->memory == MEMORY_MANAGED) {
        migrations_start();

        /* A kernel that meets page faults takes longer than it did the last time. */
        counting_forbid();
    }
}

/* Calls that make memory, or give it another address, in a way of their own. */
static void note_other_memory(CUpti_CallbackId id, const void *params, struct call_record *call)
{
    const cuMemAllocPitch_v2_params *pitched = params;
    const cuMemMap_params *mapping = params;
    const cuMemHostGetDevicePointer_v2_params *alias = params;
    const cuIpcGetMemHandle_params *exported = params;

    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2:
        call->bytes = *pitched->pPitch * pitched->Height;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemMap:
        call->object = mapping->ptr;
        call->bytes = mapping->size;
        addresses_note_range(call->object, call->bytes);
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostGetDevicePointer_v2:
        call->source = *alias->pdptr;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuIpcGetMemHandle:
        call->object = exported->dptr;
        contents_note_visible_memory();
        break;
    default:
        break;
    }
}

void memory_after_call(CUpti_CallbackId id, const struct api *api, const void *params,
                       struct call_record *call, bool may_be_captured)
{
    note_other_memory(id, params, call);

    if (api->kind == API_COPY && call->source && !may_be_captured)
        contents_record(api, call);
    else if (api->kind == API_ALLOC || api->kind == API_POOL_ALLOC)
        note_allocation(api, call);
    else if (api->kind == API_FREE)
        in_place_note_free(call->object);
    else if (api_is_explicit_wait(api->kind))
        call->source = record_wait();
    else if (api->safety == SAFETY_UNLOAD || api->kind == API_TEARDOWN)
        parameters_forget();
}
