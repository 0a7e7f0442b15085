/* The part of CUDA's driver API that the probe calls, declared here so that it needs no toolkit. */
#ifndef WHYWAIT_TOOLS_PROBE_DRIVER_H
#define WHYWAIT_TOOLS_PROBE_DRIVER_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Each row is a name, the suffix of the version that we mean, and the parameters. All return a
 * result code. Handles are `void *`; device addresses are `uint64_t`. */
#define DRIVER_CALLS(X)                                                                      \
    X(cuInit, , (unsigned))                                                                  \
    X(cuGetErrorName, , (int, const char **))                                                \
    X(cuDriverGetVersion, , (int *))                                                         \
    X(cuDeviceGetCount, , (int *))                                                           \
    X(cuDeviceGet, , (int *, int))                                                           \
    X(cuDeviceGetName, , (char *, int, int))                                                 \
    X(cuDeviceGetAttribute, , (int *, int, int))                                             \
    X(cuDevicePrimaryCtxRetain, , (void **, int))                                            \
    X(cuCtxSetCurrent, , (void *))                                                           \
    X(cuCtxSynchronize, , (void))                                                            \
    X(cuCtxSetLimit, , (int, size_t))                                                        \
    X(cuCtxSetCacheConfig, , (int))                                                          \
    X(cuModuleLoadData, , (void **, const void *))                                           \
    X(cuModuleUnload, , (void *))                                                            \
    X(cuModuleGetFunction, , (void **, void *, const char *))                                \
    X(cuLaunchKernel, ,                                                                      \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, \
       void **, void **))                                                                    \
    X(cuLaunchHostFunc, , (void *, void (*)(void *), void *))                                \
    X(cuStreamCreate, , (void **, unsigned))                                                 \
    X(cuStreamDestroy, _v2, (void *))                                                        \
    X(cuStreamQuery, , (void *))                                                             \
    X(cuStreamSynchronize, , (void *))                                                       \
    X(cuEventCreate, , (void **, unsigned))                                                  \
    X(cuEventRecord, , (void *, void *))                                                     \
    X(cuEventSynchronize, , (void *))                                                        \
    X(cuMemGetInfo, _v2, (size_t *, size_t *))                                               \
    X(cuMemAlloc, _v2, (uint64_t *, size_t))                                                 \
    X(cuMemAllocManaged, , (uint64_t *, size_t, unsigned))                                   \
    X(cuMemFree, _v2, (uint64_t))                                                            \
    X(cuMemHostAlloc, , (void **, size_t, unsigned))                                         \
    X(cuMemHostGetDevicePointer, _v2, (uint64_t *, void *, unsigned))                        \
    X(cuMemFreeHost, , (void *))                                                             \
    X(cuMemHostRegister, _v2, (void *, size_t, unsigned))                                    \
    X(cuMemHostUnregister, , (void *))                                                       \
    X(cuMemcpy, , (uint64_t, uint64_t, size_t))                                              \
    X(cuMemcpyAsync, , (uint64_t, uint64_t, size_t, void *))                                 \
    X(cuMemcpyHtoD, _v2, (uint64_t, const void *, size_t))                                   \
    X(cuMemcpyHtoDAsync, _v2, (uint64_t, const void *, size_t, void *))                      \
    X(cuMemcpyDtoH, _v2, (void *, uint64_t, size_t))                                         \
    X(cuMemcpyDtoHAsync, _v2, (void *, uint64_t, size_t, void *))                            \
    X(cuMemcpyDtoD, _v2, (uint64_t, uint64_t, size_t))                                       \
    X(cuMemcpyDtoDAsync, _v2, (uint64_t, uint64_t, size_t, void *))                          \
    X(cuMemsetD8, _v2, (uint64_t, unsigned char, size_t))

/* These came with CUDA 11.2 and 12.0, and are NULL in an older driver. */
#define NEWER_DRIVER_CALLS(X)                                                      \
    X(cuMemAllocAsync, , (uint64_t *, size_t, void *))                             \
    X(cuMemFreeAsync, , (uint64_t, void *))                                        \
    X(cuLibraryLoadData, ,                                                         \
      (void **, const void *, int *, void **, unsigned, int *, void **, unsigned)) \
    X(cuLibraryGetKernel, , (void **, void *, const char *))                       \
    X(cuLibraryUnload, , (void *))

enum {
    CU_STREAM_NON_BLOCKING = 1,
    CU_MEMHOSTALLOC_DEVICEMAP = 2,
    CU_MEM_ATTACH_GLOBAL = 1,
    CU_LIMIT_STACK_SIZE = 0,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT = 40,
    CUDA_ERROR_STUB_LIBRARY = 34,
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_NOT_SUPPORTED = 801,
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator cannot take them */
#define AS_POINTER(name, version, parameters) int(*name) parameters;
struct driver {
    DRIVER_CALLS(AS_POINTER)
    NEWER_DRIVER_CALLS(AS_POINTER)
};

/* The library stays loaded until the process ends. */
bool driver_load(struct driver *driver, struct error *err);

#endif
