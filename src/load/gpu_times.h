/* Mends the GPU's times in an imported trace where they cannot be true, or says that they are not.
 */
#ifndef WHYWAIT_LOAD_GPU_TIMES_H
#define WHYWAIT_LOAD_GPU_TIMES_H

#include "trace/trace.h"

/* Takes a finished trace, which stays finished. */
void mend_gpu_times(struct trace *t);

#endif
