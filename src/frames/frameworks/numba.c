/* Numba. */
#include "frames/library.h"

static const struct advice advice[] = {
    {TOPIC_LAUNCH_BOUND, NULL, "join these kernels into one, or move the loop into the kernel"},
    {TOPIC_COMPILE, NULL,
     "apply @cuda.jit once, outside the loop, and keep the types of the arguments the same"},
    {TOPIC_FIRST_CALL, NULL, START_EARLY("cuda.current_context()")},
    {TOPIC_MODULE_LOAD, NULL, WARM_UP},
    {TOPIC_ANY_WAIT, LIST("launch", "_prepare_args"),
     "pass device arrays (cuda.to_device, once) and not NumPy arrays, which each launch copies "
     "both ways"},
    {TOPIC_COPY, LIST("to_host", "getitem"),
     "indexing a device array and copy_to_host() wait for the GPU: read less often, or copy into "
     "a cuda.pinned_array on a stream"},
    {TOPIC_COPY, LIST("to_device"), "upload once, or from a cuda.pinned_array on a stream"},
    {TOPIC_NEEDLESS_SYNC, LIST("Context.synchronize"),
     "drop cuda.synchronize(): launches run in order, and copy_to_host() waits by itself"},
    {0},
};

const struct library numba_library = {
    .name = "Numba",
    .paths = LIST("-packages/numba"),
    .wrappers = LIST("safe_cuda_api_call"),
    .activities[ACTIVITY_COMPILE] = LIST("numba/cuda/compiler.py", "numba/core/compiler.py"),
    .dispatches = true,
    .advice = advice,
};
