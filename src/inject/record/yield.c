/* CUPTI serves one tool at a time. A program that starts a profiler of its own, as with
 * torch.profiler, must get it: so we hook the first things that such a tool calls, and step aside.
 */
#include "inject/record/yield.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "inject/record/activity.h"
#include "inject/record/ending.h"
#include "inject/record/log.h"
#include "inject/record/modules.h"

static _Atomic(CUpti_SubscriberHandle) held;

void yield_when_asked(CUpti_SubscriberHandle subscriber)
{
    held = subscriber;
}

static void step_aside(void)
{
    CUpti_SubscriberHandle subscriber = atomic_exchange(&held, NULL);
    if (!subscriber || !exits_are_watched())
        return;
    guest_depth++;
    log_notice(NOTICE_IS_LAST,
               "the program started another profiler, and CUPTI serves one at a time, so the "
               "recording ends there; give that tool's trace to whywait report");
    ending_stop();
    activity_stop();
    cupti.Unsubscribe(subscriber);
    guest_depth--;
}

/* CUPTI may have been loaded for one library alone, out of RTLD_NEXT's sight. */
static bool bind_real(const char *name, void *target)
{
    const char *path = module_named("libcupti");
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    return guest_bind(RTLD_NEXT, name, target) || (library && guest_bind(library, name, target));
}

HOOK(CUptiResult, cuptiSubscribe,
     (CUpti_SubscriberHandle * subscriber, CUpti_CallbackFunc callback, void *closure))
{
    __typeof__(cuptiSubscribe) *real;
    step_aside();
    return bind_real("cuptiSubscribe", &real) ? real(subscriber, callback, closure)
                                              : CUPTI_ERROR_NOT_INITIALIZED;
}

HOOK(CUptiResult, cuptiActivityRegisterCallbacks,
     (CUpti_BuffersCallbackRequestFunc lend, CUpti_BuffersCallbackCompleteFunc take))
{
    __typeof__(cuptiActivityRegisterCallbacks) *real;
    step_aside();
    return bind_real("cuptiActivityRegisterCallbacks", &real) ? real(lend, take)
                                                              : CUPTI_ERROR_NOT_INITIALIZED;
}

/* CUDA 13's form; its last parameter is not in older headers. */
HOOK(CUptiResult, cuptiSubscribe_v2,
     (CUpti_SubscriberHandle * subscriber, CUpti_CallbackFunc callback, void *closure, void *more))
{
    __typeof__(hook_cuptiSubscribe_v2) *real;
    step_aside();
    return bind_real("cuptiSubscribe_v2", &real) ? real(subscriber, callback, closure, more)
                                                 : CUPTI_ERROR_NOT_INITIALIZED;
}
