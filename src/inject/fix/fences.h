/* Fences, and the waits that are deferred behind them.
 *
 * A removed wait leaves a fence: an event, on a stream of our own, that completes when the wait
 * would have ended. All later work in the context is made to follow it on the device. The host's
 * wait is deferred until a call could tell the difference. Fences complete in order. */
#ifndef WHYWAIT_INJECT_FIX_FENCES_H
#define WHYWAIT_INJECT_FIX_FENCES_H

#include "inject/fix/call.h"
#include "inject/fix/gpu.h"

/* These need the context's lock, and the context to be current. False or 0 means that the driver
 * refused, and that the program's call must go through as it is. */

/* Makes the fence stream and the scratch event, the first time. */
bool fences_prepare(struct gpu *gpu);
bool fences_have_room(struct gpu *gpu);
/* The next fence will follow all that the stream holds now, or with NULL the whole context. */
bool fences_follow(struct gpu *gpu, CUstream stream);
uint64_t fence_issue(struct gpu *gpu);
/* Orders all later work of the context after the fence, and defers the host's wait for it.
 * `followed` is what fences_follow() was given. */
bool fence_defer_wait(struct gpu *gpu, uint64_t fence, CUstream followed);
/* A new stream that does not block must follow the deferred waits too. */
bool fences_precede(struct gpu *gpu, CUstream stream);

/* These two need only the lock. */
bool fence_is_complete(struct gpu *gpu, uint64_t fence);
CUresult fence_wait(struct gpu *gpu, uint64_t fence);

/* The rest take the locks themselves. The time is counted for the named call. */

/* Finishes the deferred waits of one context, or with NULL of all. Returns the first error. */
CUresult finish_deferred(struct gpu *only, const char *call);
void finish_all_deferred(const char *call);

/* For a call that has just waited by itself, with this result, and so has left little to finish:
 * that way the time stays the program's own. Other contexts' waits must not hold it up. */
CUresult finish_deferred_after(struct gpu *gpu, const struct call *call, CUresult result);

/* Has deferred waits finished when the process ends, after a call of `before` unless that is NULL.
 * Call it once CUDA has started. */
void fences_watch_exits(void (*before)(void));

/* There the driver is not safe to call, so no wait is finished. */
bool is_in_signal_handler(void);

#endif
