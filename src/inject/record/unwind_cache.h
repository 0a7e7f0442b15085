/* Recognises a stack that this thread has had before, without unwinding it. `base` is the frame
 * pointer of the function that asks, and a stack begins with that function's return address. */
#ifndef WHYWAIT_INJECT_RECORD_UNWIND_CACHE_H
#define WHYWAIT_INJECT_RECORD_UNWIND_CACHE_H

#include <stddef.h>
#include <stdint.h>

/* Takes libunwind's handle. Without this call, and on other machines than x86-64, nothing is
 * cached.
 */
void unwind_cache_start(void *libunwind);

/* Returns how many addresses it stored, or 0 unless the stack is one cached for `hint`. */
size_t unwind_cache_find(const uint64_t *base, uint64_t hint, uint64_t *addresses);

/* Tells it the stack that it did not find. One that is missed often gets cached. */
void unwind_cache_note_miss(const uint64_t *base, uint64_t hint, const uint64_t *addresses,
                            size_t count);

#endif
