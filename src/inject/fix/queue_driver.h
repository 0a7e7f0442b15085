/* The driver's functions that only the queue calls. They need the types of cuda.h, which
 * common/driver.h does without; otherwise they work as its functions do. */
#ifndef WHYWAIT_INJECT_FIX_QUEUE_DRIVER_H
#define WHYWAIT_INJECT_FIX_QUEUE_DRIVER_H

#include <cuda.h>

/* clang-format off */
#define QUEUE_DRIVER_CALLS(X) \
    X(KernelGetFunction) X(MemGetAddressRange_v2) X(StreamGetFlags) \
    X(ThreadExchangeStreamCaptureMode) \
    X(GraphCreate) X(GraphAddKernelNode_v2) X(GraphInstantiateWithFlags) \
    X(GraphExecKernelNodeSetParams_v2) X(GraphLaunch) X(GraphExecDestroy) X(GraphDestroy)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator cannot take them */
#define AS_QUEUE_DRIVER_MEMBER(name) __typeof__(cu##name) *name;

extern struct queue_driver {
    QUEUE_DRIVER_CALLS(AS_QUEUE_DRIVER_MEMBER)
} queue_driver;

/* Threads may race in here. */
void queue_driver_bind(void);

#endif
