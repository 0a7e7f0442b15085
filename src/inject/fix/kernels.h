/* Follows handles from a loaded image to a launch, to know whether the kernel prints. */
#ifndef WHYWAIT_INJECT_FIX_KERNELS_H
#define WHYWAIT_INJECT_FIX_KERNELS_H

#include "inject/fix/fix.h"

handler on_load_module, on_load_library, on_load_file, on_unload;
/* A kernel by name; and a library's module or a kernel's function, which is the same code. */
handler on_get_kernel, on_get_alias;
handler on_get_global, on_launch, on_launch_ex;

/* Forgets the modules and functions that went with a context. */
void kernels_sweep(CUcontext context);

#endif
