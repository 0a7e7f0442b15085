/* The fix `sync`, and the wait of a small synchronous upload.
 *
 * Such a wait is deferred only while the program goes on adding commands to the stream that it
 * waited for. They follow the earlier work by themselves, so the wait needs no fence and costs
 * nothing. Anything else that the program does finishes it first, and so does reading a clock.
 * All of this needs queue_lock. */
#ifndef WHYWAIT_INJECT_FIX_EXPLICIT_WAITS_H
#define WHYWAIT_INJECT_FIX_EXPLICIT_WAITS_H

#include <stdatomic.h>

#include "inject/fix/call.h"
#include "inject/fix/command.h"
#include "inject/fix/gpu.h"

/* It may be read without the lock. */
extern atomic_bool explicit_wait_is_deferred;

/* The program has put work into this stream; with NULL, into any. */
void explicit_waits_note_work(CUcontext context, CUstream stream);
void explicit_waits_note_second_thread(void);
/* A wait has returned from the driver. */
void explicit_waits_note_kept(bool was_for_context);

/* Whether the wait of this call may be deferred. It is for the stream, or with NULL for the whole
 * context, which is current. If so, the caller must move the queue's mark and then call the next.
 */
bool explicit_wait_may_defer(struct gpu *gpu, const struct call *call, CUstream stream);
void explicit_wait_defer(void);

/* Whether the command follows all that a deferred wait is for. */
bool explicit_wait_admits(const struct command *command);

/* Whether a wait is deferred that the call is sure to include if it succeeds. If it has, call the
 * next in place of finishing the wait. */
bool explicit_wait_is_included(const struct call *call);
void explicit_wait_dismiss(void);

/* Returns what the wait would have. */
CUresult explicit_wait_finish(void);

/* No wait may be deferred. */
void explicit_waits_forget(void);

#endif
