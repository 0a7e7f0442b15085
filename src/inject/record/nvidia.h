/* The driver's and CUPTI's functions that the recorder calls. Both are found at run time, so one
 * build serves CUDA 12 and 13, and loads into processes that have neither. */
#ifndef WHYWAIT_INJECT_RECORD_NVIDIA_H
#define WHYWAIT_INJECT_RECORD_NVIDIA_H

#include <cupti.h>

#include "inject/common/driver.h"
#include "inject/record/guest.h"

/* clang-format off */
#define CUPTI_FUNCTIONS(X) \
    X(Subscribe) X(Unsubscribe) X(EnableDomain) X(EnableCallback) X(GetCallbackName) \
    X(GetResultString) X(GetTimestamp) X(GetVersion) X(ActivityEnable) X(ActivityDisable) \
    X(ActivityRegisterCallbacks) X(ActivityGetNextRecord) X(ActivityGetNumDroppedRecords) \
    X(ActivityFlushAll)

/* clang-format on */

#define AS_CUPTI_POINTER(name) __typeof__(cupti##name) *(name);

extern struct cupti_functions {
    CUPTI_FUNCTIONS(AS_CUPTI_POINTER)
} cupti;

/* Finds a CUPTI that works with this driver and subscribes to it. If that fails, it has recorded
 * a notice that says what to do. */
bool nvidia_subscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback);
/* Whether the address is in the driver or in CUPTI. */
bool nvidia_owns(const void *address);
const char *cupti_error(CUptiResult result);

#endif
