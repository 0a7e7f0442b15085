/* CuPy. */
#include "frames/library.h"

static const struct advice advice[] = {
    {TOPIC_NARROW_LAUNCH, LIST("ufunc", "_reduction"), MORE_AT_ONCE},
    {TOPIC_LAUNCH_BOUND, NULL,
     "capture the step with stream.begin_capture() and replay the graph (CuPy refuses to capture "
     "dot() and matmul()), or join its operations with cupy.fuse or an ElementwiseKernel"},
    {TOPIC_COMPILE, NULL,
     "make each kernel once, and pass what changes as an argument rather than in its source"},
    {TOPIC_FIRST_CALL, NULL, START_EARLY("cupy.zeros(1)")},
    {TOPIC_MODULE_LOAD, NULL, WARM_UP},
    {TOPIC_COPY, NULL,
     "float(), `if array:`, .get() and boolean masks read values back: keep them in arrays, use "
     "cupy.where, and copy through pinned memory (cupyx.empty_pinned)"},
    {TOPIC_ALLOCATION, LIST("MemoryPool", "4cuda_6memory"),
     "leave CuPy's memory pool on, and do not call free_all_blocks() in the loop"},
    {0},
};

const struct library cupy_library = {
    .name = "CuPy",
    .paths = LIST("-packages/cupy"),
    .activities[ACTIVITY_COMPILE] = LIST("cupy/cuda/compiler.py"),
    .dispatches = true,
    .advice = advice,
};
