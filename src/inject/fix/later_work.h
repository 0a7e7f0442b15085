/* Orders all later work of a context after an event.
 *
 * cuCtxWaitEvent does that in one call, but also holds up CUPTI's own streams. CUPTI waits for
 * those every 100 ms, and holds up the program's calls meanwhile. So under a tool, the program's
 * streams are made to wait one by one, as long as they are few. */
#ifndef WHYWAIT_INJECT_FIX_LATER_WORK_H
#define WHYWAIT_INJECT_FIX_LATER_WORK_H

#include "inject/fix/call.h"
#include "inject/fix/gpu.h"

/* Needs the context's lock, and the context to be current. `covers_blocking`: the event follows all
 * work in the legacy stream and in those that block. False if the driver has refused. */
bool order_later_work(struct gpu *gpu, CUevent event, bool covers_blocking);

/* These two need the lock. */
void later_work_add_stream(struct gpu *gpu, CUstream stream);
void later_work_remove_stream(struct gpu *gpu, CUstream stream);

#endif
