/* The functions of CUPTI that the recorder calls. */
#ifndef WHYWAIT_INJECT_RECORD_CUPTI_FUNCTIONS_H
#define WHYWAIT_INJECT_RECORD_CUPTI_FUNCTIONS_H

#include <cupti.h>
#include <stdbool.h>

/* clang-format off */
#define CUPTI_FUNCTIONS(X) \
    X(Subscribe) X(Unsubscribe) X(EnableDomain) X(EnableCallback) X(GetCallbackName) \
    X(GetResultString) X(GetTimestamp) X(GetVersion) X(ActivityEnable) X(ActivityDisable) \
    X(ActivityRegisterCallbacks) X(ActivityGetNextRecord) X(ActivityGetNumDroppedRecords) \
    X(ActivityFlushAll)
/* clang-format on */

#define AS_CUPTI_MEMBER(name) __typeof__(cupti##name) *(name);

struct cupti {
    CUPTI_FUNCTIONS(AS_CUPTI_MEMBER)
};

#endif
