/* Follows handles from a loaded image to a launch, to know whether the kernel prints. */
#ifndef WHYWAIT_INJECT_FIX_KERNELS_H
#define WHYWAIT_INJECT_FIX_KERNELS_H

#include "inject/fix/call.h"

handler on_load_image, on_load_file, on_unload;
handler on_get_kernel, on_get_alias, on_get_global;
handler on_launch;

/* The launch has gone into the queue, and not through on_launch(). */
void kernels_note_queued(const struct call *call, CUstream stream);

/* Forgets the modules and functions that went with a context. */
void kernels_sweep(CUcontext context);

#endif
