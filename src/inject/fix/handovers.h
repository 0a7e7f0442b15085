/* Looks at what each call hands to the GPU, by the rules of api/reach.h: for addresses of the
 * host's memory among a launch's arguments and an upload's bytes, and for copies that use it. */
#ifndef WHYWAIT_INJECT_FIX_HANDOVERS_H
#define WHYWAIT_INJECT_FIX_HANDOVERS_H

#include "inject/fix/roles.h"

/* Makes the call through the gate, and looks at it before and after. */
typedef CUresult watcher(struct call *call, const struct role *role, handler *handle);

/* What a call goes through. Only a call that is not queued reaches its handler. */
struct route {
    watcher *watch;
    handler *handle;
};

/* `api` is the result of rule_row(). */
struct route route_of(const char *name, enum name_form form, const struct api *api);

#endif
