/* Starts CUDA in a child. On any failure the child ends, and leaves the reason in its run. */
#ifndef WHYWAIT_TOOLS_PROBE_SETUP_H
#define WHYWAIT_TOOLS_PROBE_SETUP_H

#include "tools/probe/gpu.h"

/* Measures FIGURE_STARTUP on the way. */
void gpu_open(struct gpu *gpu, struct run *run, int device);
void gpu_allocate_buffers(struct gpu *gpu);

#endif
