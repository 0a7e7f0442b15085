/* The driver functions that the remedies call themselves. They are unwrapped. */
#ifndef WHYWAIT_INJECT_FIX_DRIVER_H
#define WHYWAIT_INJECT_FIX_DRIVER_H

#include "inject/fix/fix.h"

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(DriverGetVersion) X(DeviceGetCount) X(DeviceGetAttribute) X(DeviceTotalMem_v2) \
    X(DevicePrimaryCtxGetState) X(CtxGetCurrent) X(CtxGetDevice) X(CtxGetId) \
    X(CtxPushCurrent_v2) X(CtxPopCurrent_v2) X(StreamCreate) X(StreamGetCtx) X(StreamQuery) \
    X(StreamWaitEvent) X(StreamIsCapturing) X(EventCreate) X(EventDestroy_v2) X(EventRecord) \
    X(EventQuery) X(EventSynchronize) X(MemFree_v2) X(MemFreeHost) X(MemsetD8Async) \
    X(MemcpyHtoDAsync_v2) X(PointerGetAttribute)
/* clang-format on */

struct driver {
#define AS_MEMBER(name) __typeof__(cu##name) *(name);
    DRIVER_FUNCTIONS(AS_MEMBER)
#undef AS_MEMBER
    /* New in CUDA 12.5, so the headers may lack them. */
    CUresult (*CtxRecordEvent)(CUcontext, CUevent), (*CtxWaitEvent)(CUcontext, CUevent);
};

/* After driver_bind(), one that the driver lacks returns CUDA_ERROR_NOT_SUPPORTED. */
extern struct driver driver;

void driver_bind(void);
bool driver_is_bound(void);
/* NULL unless the program has loaded it. */
void *driver_library(void);

/* Of the allocation that holds the address; 0 or NULL if there is none. */
uint64_t buffer_id(uintptr_t address);
CUcontext buffer_context(uintptr_t address);

#endif
