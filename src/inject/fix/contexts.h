/* Gives each context of the program's its struct gpu, when it is first seen. */
#ifndef WHYWAIT_INJECT_FIX_CONTEXTS_H
#define WHYWAIT_INJECT_FIX_CONTEXTS_H

#include "inject/fix/gpu.h"

/* NULL if there is no such context, or no room for it. */
struct gpu *gpu_of(CUcontext context);
struct gpu *gpu_current(void);

/* For a call that only waits. Where there is one context, with nothing that a wait could end, it
 * does not matter whether that is the current one, and the driver is not asked. */
struct gpu *gpu_in_use(void);

/* Its context is gone, and our stream, events and cached blocks with it. */
void gpu_forget(struct gpu *gpu);

#endif
