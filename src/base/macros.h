/* Macros that every part may use, injected code included. */
#ifndef WHYWAIT_BASE_MACROS_H
#define WHYWAIT_BASE_MACROS_H

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* All times are nanoseconds, so 5 ms is written 5 * MS. */
#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* In a library, the default model of thread-local storage may call malloc on a thread's first
 * access. A hook must not do that. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#endif
