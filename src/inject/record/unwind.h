/* The return addresses on this thread's stack. */
#ifndef WHYWAIT_INJECT_RECORD_UNWIND_H
#define WHYWAIT_INJECT_RECORD_UNWIND_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_ADDRESSES = 96 };

void unwind_start(void);

/* Returns how many addresses it stored, innermost first. `hint` never changes the answer, which
 * comes sooner if the same hint has usually come with the same stack. */
size_t unwind_here(uint64_t addresses[MAX_ADDRESSES], uint32_t hint);

#endif
