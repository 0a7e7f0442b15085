/* The time, for this library's own use. */
#ifndef WHYWAIT_INJECT_FIX_CLOCK_H
#define WHYWAIT_INJECT_FIX_CLOCK_H

#include <stdint.h>

/* It goes past all hooks, which would take the read for the program's timer. */
int64_t unhooked_now_ns(void);

#endif
