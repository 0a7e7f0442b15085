/* For test programs that run on the stand-in driver: link the CMake target standin_cuda, and put
 * build/tests/standin on LD_LIBRARY_PATH if CUPTI is needed too.
 *
 * Streams are threads and device memory is host memory. A module holds a kernel of every name,
 * and each takes one parameter, a struct task, which says what it does. To a tool, a
 * module's first kernel prints if its PTX names vprintf.
 *
 *   STANDIN_DEVICES=N          that many devices, not 1; with 0, cuInit fails
 *   STANDIN_MEMORY=BYTES       of each device, not 1 GiB
 *   STANDIN_QUARANTINE=1       freed memory is never used again, so a late write harms nothing
 *   STANDIN_PAGEABLE_ACCESS=1  devices say that they reach ordinary host memory
 *   STANDIN_PAGEABLE_ACCESS=2  an Async copy also uses it in place, after the call has returned
 *   STANDIN_PEER_ACCESS=0      a copy between devices goes through the host
 *   STANDIN_SUBSCRIBED=1       another tool has subscribed to CUPTI; "sharing" if it admits others
 *   STANDIN_SUBSCRIBE_REFUSAL  CUPTI refuses a subscriber with this error
 *   STANDIN_ENABLE_REFUSAL     likewise, to record any activity
 *   CUDA_LAUNCH_BLOCKING=1     as with the real driver */
#ifndef WHYWAIT_TESTS_STANDIN_H
#define WHYWAIT_TESTS_STANDIN_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MS INT64_C(1000000)
#define FOREVER INT64_MAX

struct task {
    int64_t ns;                        /* it takes this long, */
    void (*body)(const struct task *); /* then calls this, if set, */
    const char *prints;                /* leaves this for the next wait to put on stdout, */
    CUresult fault;                    /* and breaks its context with this, if set */
    CUdeviceptr to, from;              /* for `body` */
    int64_t value;
};

/* Inlined even at -O0, so that a stack shows the caller's line next to the driver's frame. */
#define STANDIN_INLINE static inline __attribute__((always_inline, artificial))

#define CHECK(call) standin_check(call, #call, __LINE__)

static inline void standin_check(CUresult result, const char *call, int line)
{
    if (result == CUDA_SUCCESS)
        return;
    fprintf(stderr, "line %d: %s returned %d\n", line, call, result);
    exit(3);
}

/* Starts the driver and makes the device's primary context current. */
STANDIN_INLINE CUcontext standin_start(CUdevice device)
{
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    return context;
}

STANDIN_INLINE CUfunction standin_kernel(const char *name)
{
    CUmodule module;
    CUfunction function;
    CHECK(cuModuleLoadData(&module, ".version 8.0\n.target sm_90\n"));
    CHECK(cuModuleGetFunction(&function, module, name));
    return function;
}

STANDIN_INLINE CUresult standin_launch(CUfunction function, CUstream stream, struct task task)
{
    void *parameters[] = {&task};
    return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL);
}

static inline void host_work(int64_t ns)
{
    struct timespec left = {ns / (1000 * MS), ns % (1000 * MS)};
    while (nanosleep(&left, &left) != 0)
        continue;
}

#endif
