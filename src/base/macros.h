/* What every part shares, injected code included. */
#ifndef WHYWAIT_BASE_MACROS_H
#define WHYWAIT_BASE_MACROS_H

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* In nanoseconds, as all times are. */
#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* The default model may call malloc, which a hook must not. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#endif
