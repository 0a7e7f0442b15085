/* The program must never run out of memory because of the cache, whichever call it makes. */
#include "inject/fix/forward.h"

#include "inject/common/guest.h"
#include "inject/fix/cache.h"
#include "inject/fix/fences.h"
#include "inject/fix/launch_hold.h"
#include "inject/fix/relay.h"
#include "inject/fix/settings.h"

typedef CUresult any_function(ANY_PARAMETERS);

/* 0 unless the call is known to ask for that much of the current device's memory. */
static size_t device_bytes_wanted(const struct call *call)
{
    if (call->api->safety != SAFETY_ALLOC || call->api->memory != MEMORY_DEVICE)
        return 0;
    if (call_has(call, ARG_HEIGHT))
        return call_arg(call, ARG_WIDTH) * call_arg(call, ARG_HEIGHT);
    return call_arg(call, ARG_BYTES);
}

static bool may_start_endless_work(enum api_kind kind)
{
    return kind == API_LAUNCH || kind == API_GRAPH_LAUNCH || kind == API_HOST_FUNCTION ||
           kind == API_STREAM_TASK;
}

/* A recorded call is known as the program's by having this function as its innermost frame. So it
 * is not inlined, and it calls the driver itself: even an inlined helper would show as a frame. */
EXPORTED __attribute__((noinline)) CUresult whywait_forward(struct call *call)
{
    any_function *function = (any_function *)call->function;
    const uintptr_t *w = call->word;
    bool is_launch = may_start_endless_work(call->api->kind);
    bool is_retry = false;

    CUresult result;
    if (call->is_relayed && relay_call(call, &result))
        return result;

    for (;;) {
        if (is_launch)
            launch_begin();
        result = function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11],
                          w[12], w[13], w[14], w[15], w[16], w[17], call->real[0], call->real[1]);
        if (is_launch)
            launch_end();

        if (result != CUDA_ERROR_OUT_OF_MEMORY || is_retry)
            return result;

        if (!cache_release_all(device_bytes_wanted(call)) || !rule_is_on("give-up"))
            return result;
        is_retry = true;
    }
}

CUresult finish_and_forward(struct call *call)
{
    finish_all_deferred(call->name);
    return whywait_forward(call);
}
