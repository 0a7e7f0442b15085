/* The clock that all of whywait's times are on. It needs only libc, so injected code uses it too.
 */
#ifndef WHYWAIT_BASE_CLOCK_H
#define WHYWAIT_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#include "base/macros.h"

static inline int64_t monotonic_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

#endif
