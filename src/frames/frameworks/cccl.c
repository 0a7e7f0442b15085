/* Thrust and CUB. They are headers, so their frames lie in the user's own module. */
#include "frames/library.h"

static const struct advice thrust_advice[] = {
    {TOPIC_READBACK | TOPIC_SYNC, LIST("::get_value", "::reduce_n", "::trivial_copy_from_device"),
     "reductions and element accesses return their value to the host, even with par_nosync: use "
     "cub::DeviceReduce, which leaves it on the device"},
    {TOPIC_SYNC | TOPIC_ALLOCATION, NULL,
     "pass thrust::cuda::par_nosync(allocator) with a caching allocator, and keep device_vectors "
     "across iterations"},
    {TOPIC_NARROW_LAUNCH, NULL, MORE_AT_ONCE},
    {0},
};

const struct library thrust_library = {
    .name = "Thrust",
    .functions = LIST("thrust::"),
    .paths = LIST("/include/thrust/", "/cccl/thrust/"),
    .advice = thrust_advice,
};

static const struct advice cub_advice[] = {
    {TOPIC_ALLOCATION, NULL, "keep the temporary storage, or its allocator, across iterations"},
    {TOPIC_NARROW_LAUNCH, NULL, MORE_AT_ONCE},
    {0},
};

const struct library cub_library = {
    .name = "CUB",
    .functions = LIST("cub::"),
    .paths = LIST("/include/cub/", "/cccl/cub/"),
    .advice = cub_advice,
};
