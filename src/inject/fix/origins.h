/* Under the recorder, each command carries the origin of its call. */
#ifndef WHYWAIT_INJECT_FIX_ORIGINS_H
#define WHYWAIT_INJECT_FIX_ORIGINS_H

#include "inject/fix/call.h"
#include "wire/queued_call.h"

/* Looks for the recorder. Returns false if a tool is loaded under which nothing may be queued. */
bool origins_start(void);
bool origins_are_recorded(void);

/* The thread is 0 unless the call is being recorded. It may take the loader's lock, so the caller
 * must hold none of ours. */
struct call_origin origin_of(const struct call *call);

/* Until the next call of this, the thread's calls are recorded with that origin, unless it is NULL.
 */
void act_for(const struct call_origin *origin);

#endif
