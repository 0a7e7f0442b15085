/* The handlers for calls that are never queued. Each drains the queue unless its call cannot tell,
 * and voids the proofs that its call may outdate. `handle` makes the call in the ordinary way. */
#ifndef WHYWAIT_INJECT_FIX_OTHER_CALLS_H
#define WHYWAIT_INJECT_FIX_OTHER_CALLS_H

#include "inject/fix/roles.h"

CUresult on_event_create(struct call *call, handler *handle);
CUresult on_event(struct call *call, const struct role *role, handler *handle);
CUresult on_kernel_query(struct call *call, const struct role *role, handler *handle);
CUresult on_kernel_setting(struct call *call, const struct role *role, handler *handle);
CUresult on_forgetting(struct call *call, const struct role *role, handler *handle);
CUresult on_observing(struct call *call, const struct role *role, handler *handle);
CUresult on_other(struct call *call, const struct role *role, handler *handle);

#endif
