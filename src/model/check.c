/* Compares predicted with observed blocking. */
#include "model/check.h"

#include <stdlib.h>

#include "model/heap.h"

#define WAKE_NS (150 * US)

static bool is_checked(const struct trace *t, const struct call *call)
{
    enum api_kind kind = call_kind(t, call);
    return (api_enqueues(kind) || api_is_explicit_wait(kind) || kind == API_FREE) &&
           !call->result && !(call->flags & (CALL_LOADED | CALL_UNSEEN | CALL_UNFINISHED));
}

/* When a call's own wait ends by the rules, or 0 if it has none. An upload that waits is staged
 * piece by piece, and so lasts about as long as its transfer. */
static int64_t released_ns(const struct model *m, uint32_t index)
{
    const struct wait_info *step = call_wait(m, index);
    bool by_rule = step->block_reason == BLOCK_BY_RULE || step->block_reason == BLOCK_SYNC_LAUNCH;
    if (!by_rule || step->is_from_timeline)
        return 0;
    return m->nodes.at[m->work_of[index] != NONE ? m->work_of[index] : step->sync_node].end_ns;
}

/* The driver's lock is not fair. A thread that had to sleep for it needs a while to wake, and until
 * then others can still slip in. */
struct lock {
    int64_t from_ns, until_ns;
    int64_t busy_until_ns; /* the end of the last call that took it */
    uint16_t thread;
};

static bool takes_lock(enum api_kind kind)
{
    return !api_is_explicit_wait(kind) && kind != API_STREAM_WAIT;
}

static void take_lock(const struct model *m, uint32_t index, struct lock *lock)
{
    const struct call *call = &m->trace->calls.at[index];
    bool slept = call->flags & CALL_LOCKED_OUT || lock->busy_until_ns > call->start_ns;
    if (api_may_hold_lock(call_kind(m->trace, call)) && released_ns(m, index) > lock->until_ns)
        *lock = (struct lock){call->start_ns + (slept ? WAKE_NS : 0), released_ns(m, index),
                              .thread = call->thread};
    else
        lock->busy_until_ns = max64(lock->busy_until_ns, call->end_ns);
}

static int64_t predicted_end_ns(const struct model *m, struct due made, const struct lock *lock)
{
    const struct call *call = &m->trace->calls.at[made.node];
    bool is_locked_out = takes_lock(call_kind(m->trace, call)) && lock->thread != call->thread &&
                         lock->from_ns <= made.ns && made.ns < lock->until_ns;
    return max64(released_ns(m, made.node), is_locked_out ? lock->until_ns + WAKE_NS : 0);
}

struct model_check model_check(const struct model *m)
{
    const struct trace *t = m->trace;
    struct model_check check = {.broken_orders = m->broken_orders};
    struct lock *locks = xcalloc(t->contexts.count, sizeof *locks);
    heap made = {0};
    for (uint32_t i = 0; i < t->calls.count; i++)
        if (is_checked(t, &t->calls.at[i]))
            VEC_PUSH(&made, (struct due){call_made_ns(t, i), i});
    VEC_SORT(&made, compare_dues);
    for (uint32_t i = 0, entered = 0; i < made.count; i++) {
        const struct call *call = &t->calls.at[made.at[i].node];
        for (; entered < t->calls.count && t->calls.at[entered].start_ns < made.at[i].ns; entered++)
            if (takes_lock(call_kind(t, &t->calls.at[entered])))
                take_lock(m, entered, &locks[t->calls.at[entered].context]);
        bool blocked = call->end_ns - made.at[i].ns >= BLOCKING_NS;
        bool predicted =
            predicted_end_ns(m, made.at[i], &locks[call->context]) - made.at[i].ns >= BLOCKING_NS;
        check.calls++;
        check.blocked += blocked;
        check.predicted += blocked == predicted;
    }
    free(made.at);
    free(locks);
    return check;
}
