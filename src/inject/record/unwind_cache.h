/* Recognises a stack that this thread has had before, without unwinding it. `base` is the frame
 * pointer of the function that asks, and a stack begins with that function's return address. */
#ifndef WHYWAIT_INJECT_RECORD_UNWIND_CACHE_H
#define WHYWAIT_INJECT_RECORD_UNWIND_CACHE_H

#include "inject/record/guest.h"

/* Takes libunwind's handle. */
void recall_start(void *library);

/* Returns how many addresses it stored, or 0 if the stack is not the one that `hint` suggests. */
size_t recall_stack(const uint64_t *base, uint32_t hint, uint64_t *addresses);
/* Tells it the stack that it did not recognise. */
void recall_note(const uint64_t *base, uint32_t hint, const uint64_t *addresses, size_t count);

#endif
