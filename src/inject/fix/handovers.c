/* The program's bytes are read only after its call has succeeded, when the driver has shown that
 * they are there. Whatever is not read may hold any address. */
#include "inject/fix/handovers.h"

#include "api/reach.h"
#include "inject/common/parameters.h"
#include "inject/fix/exposure.h"
#include "inject/fix/facts.h"
#include "inject/fix/fences.h"
#include "inject/fix/gate.h"
#include "inject/fix/host_addresses.h"
#include "inject/fix/kernels.h"
#include "inject/fix/launches.h"
#include "inject/fix/settings.h"
#include "inject/fix/settle.h"
#include "inject/fix/visible_work.h"

/* The arguments of cuMemMap, which the table of calls does not name. */
enum { MAPPED_ADDRESS, MAPPED_BYTES };

/* A hazard that lasts keeps every wait, whatever work can reach. */
static bool is_worth_watching(void)
{
    return !(facts_lasting() & ~HAZARD(KEEP_NONE)) && exposure_is_watched();
}

static void search_launch(const struct call *call)
{
    bool is_extended = call_has(call, ARG_LAUNCH_CONFIG);
    void **parameters = (void **)call->word[is_extended ? EX_PARAMETERS : PLAIN_PARAMETERS];
    void **extra = (void **)call->word[is_extended ? EX_EXTRA : PLAIN_EXTRA];

    if (strcmp(call->api->name, "cuLaunchCooperativeKernel") == 0)
        extra = NULL;
    search_arguments(call_pointer(call, ARG_KERNEL), parameters, extra);
}

static CUresult launch_and_search(struct call *call)
{
    if (!is_worth_watching())
        return on_launch(call);

    exposure_begin_doubt();
    CUresult result = on_launch(call);
    if (result == CUDA_SUCCESS)
        search_launch(call);
    exposure_end_doubt();

    return result;
}

/* A pending copy may still write the source too, but only with the device's own bytes, which hold
 * no address of the host's. Anything else that could write it has raised the exposure. */
static bool brings_host_address(const struct call *call, enum memory source, bool is_read_later)
{
    size_t bytes = call_arg(call, ARG_BYTES);

    if (source == MEMORY_DEVICE || !bytes_can_hold_address(bytes) || !rule_is_on("contents"))
        return false;

    /* Reading managed memory would move it, and a graph reads its source at each launch. */
    bool names_device = call->api->direction == COPY_D2H || call->api->direction == COPY_D2D;
    if (names_device || (source != MEMORY_PAGEABLE && source != MEMORY_PINNED))
        return true;
    if (is_read_later && (gpus_paused || any_host_work_is_pending()))
        return true;
    return bytes_may_hold_host_address(call_pointer(call, ARG_SOURCE), bytes);
}

/* A memset has no source. An array, as in cuMemcpyAtoH, has a handle and no address. */
static enum memory memory_of_side(const struct call *call, enum api_arg side)
{
    if (!call_has(call, side) || strstr(call->api->name, side == ARG_SOURCE ? "Ato" : "toA"))
        return MEMORY_DEVICE;
    return memory_at(call_arg(call, side));
}

/* A copy or a memset that is under way. */
struct transfer {
    enum memory source;
    bool is_read_later;
    struct gpu *gpu; /* where it counts as a copy of the host's, or NULL */
};

static struct transfer begin_transfer(const struct call *call)
{
    enum memory target = memory_of_side(call, ARG_OBJECT);
    struct transfer t = {.source = memory_of_side(call, ARG_SOURCE)};

    t.is_read_later = transfer_outlives_call(call->api, t.source, devices_reach_pageable());
    bool is_written_later = transfer_outlives_call(call->api, target, devices_reach_pageable());

    if ((t.is_read_later || is_written_later) && rule_is_on("copies"))
        t.gpu = host_copy_begin(call_stream(call));
    return t;
}

static CUresult end_transfer(const struct call *call, struct transfer t, CUresult result)
{
    if (t.gpu)
        host_copy_end(t.gpu);

    if (result == CUDA_SUCCESS && brings_host_address(call, t.source, t.is_read_later))
        exposure_raise();
    return result;
}

static CUresult watch_transfer(struct call *call, const struct role *role, handler *handle)
{
    if (!is_worth_watching())
        return gate_call(call, role, handle);

    struct transfer transfer = begin_transfer(call);
    return end_transfer(call, transfer, gate_call(call, role, handle));
}

static CUresult transfer_directly(struct call *call)
{
    handler *handle = rule_handler(call->api);
    if (!is_worth_watching())
        return handle(call);

    struct transfer transfer = begin_transfer(call);
    return end_transfer(call, transfer, handle(call));
}

static CUresult watch_unread(struct call *call, const struct role *role, handler *handle)
{
    if (is_worth_watching())
        exposure_raise();
    return gate_call(call, role, handle);
}

/* Such a graph may upload, and its source may have been written by then. */
static CUresult watch_graph_launch(struct call *call, const struct role *role, handler *handle)
{
    if (graphs_have_visible_work())
        return watch_unread(call, role, handle);
    return gate_call(call, role, handle);
}

/* The address of registered memory may have gone up while that was still ordinary, and the device
 * knows write-combined memory by another. A device without concurrent access lets the host touch no
 * managed memory while any kernel runs. */
static bool is_exposed_from_start(const struct call *call)
{
    if (call->api->memory == MEMORY_MANAGED)
        return !devices_share_managed_memory();
    if (call->api->memory != MEMORY_PINNED)
        return false;
    return call->api->safety == SAFETY_REGISTER ||
           call_int(call, ARG_FLAGS) & CU_MEMHOSTALLOC_WRITECOMBINED;
}

static size_t allocated_bytes(const struct call *call)
{
    const size_t *pitch = call_pointer(call, ARG_NEW_PITCH);

    if (pitch)
        return *pitch * call_arg(call, ARG_HEIGHT);
    return call_arg(call, ARG_BYTES);
}

static CUresult watch_allocation(struct call *call, const struct role *role, handler *handle)
{
    CUresult result = gate_call(call, role, handle);
    if (result != CUDA_SUCCESS)
        return result;

    const uintptr_t *address = call_pointer(call, ARG_NEW_OBJECT);
    if (address)
        addresses_note_range(*address, allocated_bytes(call));
    if (memory_is_shared_with_host(call->api->memory))
        host_addresses_forget();

    if (is_worth_watching() && is_exposed_from_start(call))
        exposure_raise();
    return CUDA_SUCCESS;
}

static CUresult watch_mapping(struct call *call, const struct role *role, handler *handle)
{
    CUresult result = gate_call(call, role, handle);

    if (result == CUDA_SUCCESS)
        addresses_note_range(call->word[MAPPED_ADDRESS], call->word[MAPPED_BYTES]);
    return result;
}

/* The addresses of what goes may come back as ordinary memory, and its handles as other kernels. */
static CUresult watch_release(struct call *call, const struct role *role, handler *handle)
{
    CUresult result = gate_call(call, role, handle);

    if (devices_reach_pageable())
        host_addresses_forget();
    if (call->api->safety == SAFETY_UNLOAD || call->api->kind == API_TEARDOWN)
        parameters_forget();
    return result;
}

/* A library that is handed an address asks where it lies before it lets a network, a disk or a peer
 * at it. The program may rely on every wait before that. */
static CUresult watch_query(struct call *call, const struct role *role, handler *handle)
{
    if (facts_await_question() && memory_at(call_arg(call, ARG_OBJECT)) == MEMORY_DEVICE &&
        rule_is_on("question")) {
        facts_raise(KEEP_LIBRARY);
        settle_for_clock();
        finish_all_deferred(call->name);
    }
    return gate_call(call, role, handle);
}

static bool has_row_arguments(const char *name, enum name_form form, const struct api *api)
{
    return form == NAMED_CURRENT || (form == NAMED_BY_SYMBOL && api_find_symbol(name) == api);
}

static watcher *watcher_of(const struct api *api, bool is_exact)
{
    if (api->kind == API_COPY || api->kind == API_MEMSET)
        return is_exact ? watch_transfer : watch_unread;
    if (api->kind == API_POOL_ALLOC)
        return is_exact ? watch_allocation : gate_call;
    if (strcmp(api->name, "cuMemMap") == 0)
        return watch_mapping;
    if (api->kind == API_TEARDOWN || strcmp(api->name, "cuMemAddressFree") == 0)
        return watch_release;

    switch (api->safety) {
    case SAFETY_GRAPH_LAUNCH:
        return watch_graph_launch;
    case SAFETY_ALLOC:
    case SAFETY_REGISTER:
        return watch_allocation;
    case SAFETY_FREE:
    case SAFETY_FREE_ASYNC:
    case SAFETY_UNLOAD:
        return watch_release;
    case SAFETY_POINTER_QUERY:
        return watch_query;
    default:
        return gate_call;
    }
}

struct route route_of(const char *name, enum name_form form, const struct api *api)
{
    if (!settings.follows_reach)
        return (struct route){gate_call, rule_handler(api)};

    host_addresses_start();
    if (call_hides_addresses(api))
        return (struct route){watch_unread, rule_handler(api)};

    /* The submit thread searches a queued launch. A memset or a copy within the device is queued
     * only if it touches nothing but the device's memory. So their handlers do the watching. */
    bool is_exact = has_row_arguments(name, form, api);
    bool stays_on_device =
        api->kind == API_MEMSET || (api->kind == API_COPY && api->direction == COPY_D2D);
    if (api->safety == SAFETY_LAUNCH)
        return (struct route){gate_call, launch_and_search};
    if (is_exact && stays_on_device)
        return (struct route){gate_call, transfer_directly};

    return (struct route){watcher_of(api, is_exact), rule_handler(api)};
}
