/* What the handlers of `launch` and `sync` share: whether work may be queued, and how a call that
 * is not queued catches up with all that was. */
#ifndef WHYWAIT_INJECT_FIX_SETTLE_H
#define WHYWAIT_INJECT_FIX_SETTLE_H

#include <stdatomic.h>

#include "base/macros.h"
#include "inject/fix/cache_lines.h"
#include "inject/fix/pacing.h"
#include "inject/fix/roles.h"

/* Under queue_lock, but for the atomic. */
extern struct gate {
    OWN_LINES struct pacing pacing;
    unsigned author;           /* the thread whose commands the queue holds */
    unsigned forgetting_calls; /* that are under way */
    uint64_t generation;       /* counts the calls that may have voided a proof */
    bool has_tried_thread;

    /* Above 0, the queue is empty, nothing is deferred, and work goes straight to the driver with
     * no lock taken. Each piece of work counts it down. */
    _Atomic int64_t dormant_calls;
} gate;

/* From 1, or 0 until the thread has called gate_lock(). */
extern THREAD_LOCAL unsigned this_thread;

/* A thread's first call always takes the lock, so that it is counted. */
static inline bool gate_is_dormant(void)
{
    return gate.dormant_calls > 0 && this_thread;
}

/* Takes queue_lock for a thread that uses CUDA. */
void gate_lock(void);
void gate_unlock(void);

/* Whether work may be queued now. Needs the lock. */
bool gate_is_open(void);

/* Has the submit thread make a wait or a download, if that is cheaper. Needs the lock; settle()
 * must follow. */
void choose_relay(struct call *call);

/* These need the lock, and let go of it meanwhile. `call` and `role` may be NULL. With them,
 * the wait may end early: see overtaking.h. */

/* Returns the time lost, less that for building graphs, which has an allowance of its own. */
int64_t wait_for_queue(uint64_t position, const struct call *call, const struct role *role);
/* Drains the queue, and finishes a deferred wait. */
void settle(const struct call *call, const struct role *role);
/* Only drains it. */
void drain(const struct call *call, const struct role *role);

/* These two take the lock, and may be called by a thread that never uses CUDA. The caller is inside
 * the guard. */
void settle_for_clock(void);
void settle_at_exit(void);

/* Returns the error of a call that has returned success too early, or else `result`. */
CUresult tell_error(const struct call *call, CUresult result);

#endif
