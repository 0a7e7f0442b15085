/* Picks a call's handler by its role, unless the queue stands aside. */
#include "inject/fix/gate.h"

#include "inject/fix/origins.h"
#include "inject/fix/other_calls.h"
#include "inject/fix/overtaking.h"
#include "inject/fix/settings.h"
#include "inject/fix/settle.h"
#include "inject/fix/stats.h"
#include "inject/fix/stream_work.h"

static CUresult dispatch_by_role(struct call *call, const struct role *role, handler *handle)
{
    switch (role->kind) {
    case ROLE_LAUNCH:
    case ROLE_MEMSET:
    case ROLE_COPY:
    case ROLE_RECORD:
    case ROLE_FOLLOW:
    case ROLE_HOST_FUNCTION:
        return on_work(call, role, handle);
    case ROLE_SYNC_CONTEXT:
    case ROLE_SYNC_STREAM:
        return on_explicit_wait(call, role, handle);
    case ROLE_OBSERVES:
        return on_observing(call, role, handle);
    case ROLE_EVENT_CREATE:
        return on_event_create(call, handle);
    case ROLE_EVENT_QUERY:
    case ROLE_EVENT_DESTROY:
        return on_event(call, role, handle);
    case ROLE_KERNEL_QUERY:
        return on_kernel_query(call, role, handle);
    case ROLE_KERNEL_SETTING:
        return on_kernel_setting(call, role, handle);
    case ROLE_FORGETS:
    case ROLE_STREAM_DESTROY:
        return on_forgetting(call, role, handle);
    default:
        return on_other(call, role, handle);
    }
}

/* The driver reads its variables as it starts, so a program may have set them itself. */
static bool must_stay_aside(void)
{
    static _Atomic enum aside_reason reason;
    static atomic_bool is_decided;

    if (!is_decided) {
        const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
        if (!origins_start())
            reason = ASIDE_RECORDING;
        else if (blocking && strcmp(blocking, "0") != 0)
            reason = ASIDE_BLOCKING;

        if (reason != ASIDE_NONE)
            fix_stats()->queue.aside_for = reason;
        is_decided = true;
    }
    return reason != ASIDE_NONE;
}

/* Calls that may void a proof go to their handlers even then. */
static bool passes_while_dormant(const struct call *call, const struct role *role)
{
    if (!gate_is_dormant())
        return false;

    switch (role->kind) {
    case ROLE_LAUNCH:
        count_roughly(&fix_stats()->queue.direct_launches);
        gate.dormant_calls--;
        return true;
    case ROLE_MEMSET:
    case ROLE_COPY:
    case ROLE_RECORD:
    case ROLE_FOLLOW:
    case ROLE_HOST_FUNCTION:
        gate.dormant_calls--;
        return true;
    case ROLE_SYNC_CONTEXT:
    case ROLE_SYNC_STREAM:
        count_roughly(&fix_stats()->queue.kept_waits);
        return true;
    case ROLE_OBSERVES:
    case ROLE_EVENT_QUERY:
        return true;
    case ROLE_OTHER:
        return call->api->safety == SAFETY_GRAPH_EDIT;
    default:
        return false;
    }
}

CUresult gate_call(struct call *call, const struct role *role, handler *handle)
{
    if (role->kind == ROLE_UNRELATED || !(settings.fixes_launch || settings.fixes_sync) ||
        must_stay_aside())
        return handle(call);

    /* With a flag, a captured record or wait becomes a node of the graph. */
    bool has_flag = role->flags && (unsigned)call->word[role->flags] != 0;
    if (has_flag || call->api->safety == SAFETY_GRAPH_EDIT)
        graphs_note_events();

    if (call->api->safety == SAFETY_DOWNLOAD)
        pacing_count_read_backs(&gate.pacing, 1);
    else if (role->kind == ROLE_SYNC_CONTEXT || role->kind == ROLE_SYNC_STREAM)
        pacing_count_read_backs(&gate.pacing, -1);

    if (passes_while_dormant(call, role))
        return tell_error(call, handle(call));
    return tell_error(call, dispatch_by_role(call, role, handle));
}
