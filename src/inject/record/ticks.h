/* Where a running thread is. Only the thread itself can tell, so it gets a signal at each tick of
 * the kernel's clock that finds it running: every 1 to 10 ms, as the kernel was built. */
#ifndef WHYWAIT_INJECT_RECORD_TICKS_H
#define WHYWAIT_INJECT_RECORD_TICKS_H

#include <stdatomic.h>

#include "inject/record/unwind_other.h"

enum { TICK_STACK_WORDS = 2048 };

/* Of one thread. Its handler fills in the latest tick if `is_full` is false, and then sets that.
 * The sampler clears it when it has read the tick. */
struct ticks {
    _Atomic bool is_full;
    int64_t at_ns;
    struct position position;
    uint64_t stack[TICK_STACK_WORDS];

    _Atomic bool has_timer;
    int timer;
    bool is_armed; /* the sampler's */
};

/* False if this system has no safe way. Call it after the process has started a thread. */
bool ticks_start(void);

/* For the thread itself. One that has a signal stack of its own gets no ticks. */
void ticks_attach(struct ticks *ticks);
void ticks_detach(void);

/* For the sampler. There are no ticks until it asks for them. */
void ticks_arm(struct ticks *ticks, bool is_wanted);

/* Where libc has signal handlers return to, by which a stack shows that it is in one. 0 if that is
 * unknown. Call it after the process has started a thread. */
uint64_t signal_return_address(void);

/* For the child of a fork, which inherits no timers. */
void ticks_forget(void);

#endif
