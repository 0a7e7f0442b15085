/* Predicts for each call whether it blocks, and compares that with the recording.
 *
 * A call blocks until its own wait is over by the rules, or until another thread's call that holds
 * the driver's lock has finished waiting. */
#include "model/check.h"

#include <stdlib.h>

/* How long a thread that slept for the driver's lock needs to wake. The lock is not fair, so other
 * threads can still take it in that time. */
#define WAKE_NS (150 * US)

/* The lock of one context. */
struct lock {
    /* The latest call that keeps it while waiting for the GPU. */
    int64_t from_ns, until_ns;
    uint16_t thread;

    int64_t busy_until_ns; /* the end of the other calls that have taken it since */
};

static bool is_checked(const struct trace *t, const struct call *call)
{
    enum api_kind kind = call_kind(t, call);

    if (call->result || call->flags & (CALL_LOADED | CALL_UNSEEN | CALL_UNFINISHED))
        return false;
    return api_enqueues(kind) || api_is_explicit_wait(kind) || kind == API_FREE;
}

/* When a call's own wait ends by the rules, or 0 if it has none. */
static int64_t wait_end_ns(const struct model *m, uint32_t call)
{
    const struct wait_info *wait = call_wait(m, call);
    bool is_by_rule =
        wait->block_reason == BLOCK_BY_RULE || wait->block_reason == BLOCK_SYNC_LAUNCH;

    if (!is_by_rule || wait->is_from_timeline)
        return 0;

    /* An upload that waits is staged piece by piece, and so lasts about as long as its transfer. */
    if (m->work_of[call] != NONE)
        return m->nodes.at[m->work_of[call]].end_ns;
    return m->nodes.at[wait->sync_node].end_ns;
}

static bool takes_lock(enum api_kind kind)
{
    return !api_is_explicit_wait(kind) && kind != API_STREAM_WAIT;
}

/* The driver takes a call. */
static void enter_driver(const struct model *m, uint32_t index, struct lock *locks)
{
    const struct call *call = &m->trace->calls.at[index];
    enum api_kind kind = call_kind(m->trace, call);
    struct lock *lock = &locks[call->context];

    if (!takes_lock(kind))
        return;
    if (!api_may_hold_lock(kind) || wait_end_ns(m, index) <= lock->until_ns) {
        lock->busy_until_ns = max64(lock->busy_until_ns, call->end_ns);
        return;
    }

    int64_t from_ns = call_start_ns(m, index);
    bool had_to_sleep = call->flags & CALL_LOCKED_OUT || lock->busy_until_ns > from_ns;
    if (had_to_sleep)
        from_ns += WAKE_NS;

    *lock = (struct lock){
        .from_ns = from_ns, .until_ns = wait_end_ns(m, index), .thread = call->thread};
}

static bool is_predicted_to_block(const struct model *m, uint32_t index, const struct lock *lock)
{
    const struct call *call = &m->trace->calls.at[index];
    int64_t made_ns = call->start_ns;
    int64_t end_ns = wait_end_ns(m, index);

    bool is_held_by_other =
        lock->thread != call->thread && lock->from_ns <= made_ns && made_ns < lock->until_ns;
    if (is_held_by_other && takes_lock(call_kind(m->trace, call)))
        end_ns = max64(end_ns, lock->until_ns + WAKE_NS);

    return end_ns - made_ns >= BLOCKING_NS;
}

/* Enters the calls that the driver took before `ns`, from its nth on. Returns the next. */
static uint32_t enter_until(const struct model *m, uint32_t nth, int64_t ns, struct lock *locks)
{
    for (; nth < m->trace->calls.count; nth++) {
        uint32_t call = call_in_driver_order(m, nth);

        if (call_start_ns(m, call) >= ns)
            break;
        enter_driver(m, call, locks);
    }
    return nth;
}

struct model_check model_check(const struct model *m)
{
    const struct trace *t = m->trace;
    struct model_check check = {.broken_orders = m->broken_orders};
    struct lock *locks = xcalloc(t->contexts.count, sizeof *locks);
    uint32_t entered = 0;

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        if (!is_checked(t, call))
            continue;

        entered = enter_until(m, entered, call->start_ns, locks);
        bool blocked = call->end_ns - call->start_ns >= BLOCKING_NS;

        check.calls++;
        if (blocked)
            check.blocked++;
        if (blocked == is_predicted_to_block(m, i, &locks[call->context]))
            check.predicted++;
    }

    free(locks);
    return check;
}
