/* Gives each context of the program's its struct gpu, when it is first seen. */
#ifndef WHYWAIT_INJECT_FIX_CONTEXTS_H
#define WHYWAIT_INJECT_FIX_CONTEXTS_H

#include "inject/fix/gpu.h"

/* NULL if there is no such context, or no room for it. */
struct gpu *gpu_of(CUcontext context);
struct gpu *gpu_current(void);

/* Its context is gone, and our stream, events and cached blocks with it. */
void gpu_forget(struct gpu *gpu);

#endif
