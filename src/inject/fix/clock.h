/* The time, for this library's own use. */
#ifndef WHYWAIT_INJECT_FIX_CLOCK_H
#define WHYWAIT_INJECT_FIX_CLOCK_H

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/macros.h"

/* It goes past libc, since the recorder's hooks would take the read for the program's timer. */
static inline int64_t unhooked_now_ns(void)
{
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

#endif
