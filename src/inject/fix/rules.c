/* A call passes freely only if its row says that it cannot tell whether earlier work has finished.
 * One that has no row ends all removing of waits. */
#include "inject/fix/rules.h"

#include <stdio.h>

#include "inject/fix/allocations.h"
#include "inject/fix/copies.h"
#include "inject/fix/facts.h"
#include "inject/fix/fences.h"
#include "inject/fix/forward.h"
#include "inject/fix/frees.h"
#include "inject/fix/kernels.h"
#include "inject/fix/lifetimes.h"
#include "inject/fix/stats.h"
#include "inject/fix/visible_work.h"

void rules_note_unknown(const char *name)
{
    snprintf(fix_stats()->unknown_call, FIX_NAME_BYTES, "%s", name);
    facts_raise(KEEP_UNKNOWN_CALL);
    finish_all_deferred(name);
}

static CUresult on_unknown(struct call *call)
{
    rules_note_unknown(call->name);
    return whywait_forward(call);
}

static CUresult on_lasting_hazard(struct call *call)
{
    facts_raise(hazard_of_call(call->api));
    return finish_and_forward(call);
}

enum versions {
    ANY_VERSION,  /* the handler reads at most the first argument, which no version has moved */
    EXACT_SYMBOL, /* it reads more, so only the row's own symbol will do */
};

static const struct rule {
    handler *handle;
    enum versions versions;
} rules[SAFETY_COUNT] = {
    [SAFETY_UNKNOWN] = {on_unknown, ANY_VERSION},
    [SAFETY_HARMLESS] = {whywait_forward, ANY_VERSION},
    [SAFETY_OBSERVES] = {finish_and_forward, ANY_VERSION},
    [SAFETY_LOOKUP] = {NULL, ANY_VERSION},

    [SAFETY_MANAGED] = {on_lasting_hazard, ANY_VERSION},
    [SAFETY_PEERS] = {on_lasting_hazard, ANY_VERSION},
    [SAFETY_SHARED] = {on_lasting_hazard, ANY_VERSION},

    [SAFETY_ALLOC] = {on_alloc, EXACT_SYMBOL},
    [SAFETY_REGISTER] = {on_register, ANY_VERSION},
    [SAFETY_FREE] = {on_free, EXACT_SYMBOL},
    [SAFETY_UNREGISTER] = {on_free, EXACT_SYMBOL},
    [SAFETY_FREE_ASYNC] = {on_free_async, EXACT_SYMBOL},
    [SAFETY_MEMORY_INFO] = {on_memory_info, EXACT_SYMBOL},
    [SAFETY_POINTER_QUERY] = {on_pointer_query, EXACT_SYMBOL},
    [SAFETY_PLACEMENT] = {on_placement, EXACT_SYMBOL},
    [SAFETY_SET_ACCESS] = {on_set_access, ANY_VERSION},

    [SAFETY_UPLOAD] = {on_upload, EXACT_SYMBOL},
    [SAFETY_ANY_COPY] = {on_any_copy, EXACT_SYMBOL},
    [SAFETY_ASYNC_UPLOAD] = {on_async_upload, EXACT_SYMBOL},
    [SAFETY_DOWNLOAD] = {on_download, EXACT_SYMBOL},
    [SAFETY_HOST_COPY] = {on_host_copy, ANY_VERSION},
    [SAFETY_DEVICE_COPY] = {on_device_copy, ANY_VERSION},
    [SAFETY_BATCH_COPY] = {on_batch_copy, ANY_VERSION},

    [SAFETY_LOAD_IMAGE] = {on_load_image, EXACT_SYMBOL},
    [SAFETY_LOAD_FILE] = {on_load_file, EXACT_SYMBOL},
    [SAFETY_UNLOAD] = {on_unload, EXACT_SYMBOL},
    [SAFETY_GET_KERNEL] = {on_get_kernel, EXACT_SYMBOL},
    [SAFETY_GET_ALIAS] = {on_get_alias, EXACT_SYMBOL},
    [SAFETY_GET_GLOBAL] = {on_get_global, EXACT_SYMBOL},
    [SAFETY_LAUNCH] = {on_launch, EXACT_SYMBOL},
    [SAFETY_HOST_WORK] = {on_host_work, ANY_VERSION},

    [SAFETY_CAPTURE_BEGIN] = {on_capture_begin, ANY_VERSION},
    [SAFETY_CAPTURE_END] = {on_capture_end, ANY_VERSION},
    [SAFETY_GRAPH_EDIT] = {on_graph_edit, ANY_VERSION},
    [SAFETY_GRAPH_LAUNCH] = {on_graph_launch, EXACT_SYMBOL},

    [SAFETY_SYNC_CONTEXT] = {on_sync_context, ANY_VERSION},
    [SAFETY_SYNC_STREAM] = {on_sync_stream, EXACT_SYMBOL},
    [SAFETY_SYNC_EVENT] = {on_sync_event, ANY_VERSION},
    [SAFETY_STREAM_DESTROY] = {on_stream_destroy, ANY_VERSION},
    [SAFETY_CONTEXT_CREATE] = {on_context_create, ANY_VERSION},
    [SAFETY_CONTEXT_SWITCH] = {on_context_switch, ANY_VERSION},
    [SAFETY_CONTEXT_DESTROY] = {on_teardown, ANY_VERSION},
    [SAFETY_PRIMARY_RESET] = {on_teardown, ANY_VERSION},
    [SAFETY_PRIMARY_RELEASE] = {on_teardown, ANY_VERSION},
};

const struct api *rule_row(const char *name, enum name_form form)
{
    const struct api *api = api_find(name);
    if (rules[api->safety].versions == ANY_VERSION || form == NAMED_CURRENT)
        return api;

    const struct api *exact = form == NAMED_BY_SYMBOL ? api_find_symbol(name) : NULL;
    if (!exact)
        return &api_unknown;
    return exact;
}

handler *rule_handler(const struct api *api)
{
    if (api->kind == API_STREAM_CREATE && api->safety == SAFETY_HARMLESS)
        return on_stream_create;
    return rules[api->safety].handle;
}
