/* All that the table of api/ says about a function is worked out at the start, to keep that off the
 * hot path. */
#include "inject/record/functions.h"

#include <stdatomic.h>
#include <string.h>

#include "api/api.h"
#include "inject/record/arguments.h"
#include "inject/record/hot_path.h"
#include "inject/record/ids.h"

/* More than CUDA 13 has, since the CUPTI that we meet may be newer than our headers. */
enum { MAX_CALLBACK_IDS = 2048 };

static struct function functions[MAX_CALLBACK_IDS]; /* by CUPTI's callback id */
static CUpti_SubscriberHandle own_subscriber;

static bool takes_stream(enum api_kind kind)
{
    return api_enqueues(kind) || kind == API_SYNC_STREAM || kind == API_QUERY_STREAM ||
           kind == API_POOL_ALLOC || kind == API_POOL_FREE || kind == API_CAPTURE_BEGIN ||
           kind == API_CAPTURE_END;
}

static void describe_function(struct function *function, const char *name, const struct api *api)
{
    function->name = name;
    function->arguments = arguments_find(name);
    function->api = api;
    function->kind = api->kind;
    function->graph_use = graph_use_of(name);
    function->effect = lasting_effect(name, api);
    function->is_seen_in_pause = function->effect != EFFECT_NONE || api->kind == API_INIT ||
                                 api->kind == API_TEARDOWN || api->safety == SAFETY_UNLOAD;
    function->is_query = api_is_query(api->kind);
    function->is_per_thread = api_is_per_thread(name);

    /* If we cannot read an Async call's arguments, its stream is unknown, not the default one. */
    bool hides_stream = !function->arguments && strstr(name, "Async");
    function->has_stream = takes_stream(api->kind) && !hides_stream;

    enum wait_scope scope = api_waits_for(api, &(struct api_use){.direction = api->direction}, 0);
    function->always_waits = scope != WAIT_NOTHING && scope != WAIT_EVENT;
}

CUptiResult functions_start(CUpti_SubscriberHandle subscriber)
{
    own_subscriber = subscriber;
    CUptiResult result = cupti.EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);

    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_IDS; id++) {
        const char *name;
        if (cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name)
            continue;

        const struct api *api = api_find(name);
        if (api->kind == API_TRIVIAL || api->reads_kernel)
            cupti.EnableCallback(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        else
            describe_function(&functions[id], name, api);
    }
    return result;
}

CUpti_CallbackId function_callback_id(const struct function *function)
{
    return (CUpti_CallbackId)(function - functions);
}

static void set_callback(struct function *function, bool is_on)
{
    cupti.EnableCallback(is_on, own_subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                         function_callback_id(function));
    function->lacks_callback = !is_on;
}

void functions_add_callbacks(void)
{
    for (struct function *function = functions; function < functions + MAX_CALLBACK_IDS; function++)
        if (function->lacks_callback)
            set_callback(function, true);
}

void functions_remove_callbacks(void)
{
    for (struct function *function = functions; function < functions + MAX_CALLBACK_IDS; function++)
        if (function->name && !function->is_seen_in_pause)
            set_callback(function, false);
}

struct function *function_of_callback(CUpti_CallbackId id)
{
    if (id >= MAX_CALLBACK_IDS || !functions[id].name)
        return NULL;
    return &functions[id];
}

static RARE uint32_t define_name(struct function *function)
{
    uint32_t id = id_for_name(function->name);

    function->name_id = id;
    return id;
}

uint32_t function_name_id(struct function *function)
{
    uint32_t id = atomic_load_explicit(&function->name_id, memory_order_relaxed);

    return id ? id : define_name(function);
}
