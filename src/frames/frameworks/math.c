/* NVIDIA's mathematical libraries. */
#include "frames/library.h"

static const struct advice cublas_advice[] = {
    {TOPIC_ANY_WAIT, LIST("cublasCreate", "cublasDestroy", "LtCreate", "LtDestroy"),
     "create the handle once and keep it"},
    {TOPIC_COPY | TOPIC_SYNC, LIST("SetVector", "SetMatrix", "GetVector", "GetMatrix"),
     "use the Async form, with pinned memory"},
    {TOPIC_COPY | TOPIC_SYNC, NULL,
     "leave scalar results on the device: "
     "cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE)"},
    {TOPIC_NARROW_LAUNCH, NULL, MORE_AT_ONCE},
    {0},
};

const struct library cublas_library = {
    .name = "cuBLAS",
    .modules = LIST("libcublas"),
    .functions = LIST("cublas"),
    .advice = cublas_advice,
};

static const struct advice cusolver_advice[] = {
    {TOPIC_ANY_WAIT, LIST("Create", "Destroy"), "keep the handle across calls"},
    {TOPIC_COPY | TOPIC_SYNC, NULL,
     "this routine decides on the host: use a batched form, or run it on a stream and a thread "
     "of its own"},
    {TOPIC_NARROW_LAUNCH, NULL, MORE_AT_ONCE},
    {0},
};

const struct library cusolver_library = {
    .name = "cuSOLVER",
    .modules = LIST("libcusolver"),
    .functions = LIST("cusolver"),
    .advice = cusolver_advice,
};

static const struct advice cusparse_advice[] = {
    {TOPIC_ANY_WAIT, NULL,
     "keep the handle, descriptors and buffers, and use CUSPARSE_POINTER_MODE_DEVICE"},
    {TOPIC_NARROW_LAUNCH, NULL, MORE_AT_ONCE},
    {0},
};

const struct library cusparse_library = {
    .name = "cuSPARSE",
    .modules = LIST("libcusparse"),
    .functions = LIST("cusparse"),
    .advice = cusparse_advice,
};

static const struct advice cufft_advice[] = {
    {TOPIC_ANY_WAIT | TOPIC_MODULE_LOAD, NULL, "make each plan once and keep it"},
    {TOPIC_NARROW_LAUNCH, NULL, MORE_AT_ONCE},
    {0},
};

const struct library cufft_library = {
    .name = "cuFFT",
    .modules = LIST("libcufft"),
    .functions = LIST("cufft"),
    .advice = cufft_advice,
};

static const struct advice curand_advice[] = {
    {TOPIC_ANY_WAIT, NULL, "create and seed the generator once, and keep it"},
    {TOPIC_NARROW_LAUNCH, NULL, MORE_AT_ONCE},
    {0},
};

const struct library curand_library = {
    .name = "cuRAND",
    .modules = LIST("libcurand"),
    .functions = LIST("curand"),
    .advice = curand_advice,
};

static const struct advice cudnn_advice[] = {
    {TOPIC_COMPILE, NULL,
     "cuDNN makes a plan for each new shape: keep the plans, and pad to a few shapes"},
    {TOPIC_NARROW_LAUNCH, NULL, MORE_AT_ONCE},
    {0},
};

const struct library cudnn_library = {
    .name = "cuDNN",
    .modules = LIST("libcudnn"),
    .functions = LIST("cudnn"),
    .activities[ACTIVITY_COMPILE] = LIST("ExecutionPlan::finalize", "time_sorted_plan"),
    .advice = cudnn_advice,
};
