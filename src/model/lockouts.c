/* A free or a blocking copy holds its context's lock while it waits for the GPU, and other threads'
 * calls wait for that lock. An explicit wait does not hold it. (Measured on an H100, driver 580.)
 *
 *     thread 1    |-------- cudaFree --------|
 *     thread 2          |.. locked out ......|- cudaLaunchKernel -|
 *
 * A call that loads code or pins memory holds it too, and may go on for a while after it unlocks.
 *
 * The launch takes effect only when the free has ended, so that is its place in the driver's order.
 * The trace keeps the recorded start and order; model.h has accessors for the driver's. */
#include "model/lockouts.h"

#include <stdlib.h>

#include "model/heap.h"

/* Calls contend for the lock briefly all the time. Only a wait this long counts as a lockout. */
#define MIN_LOCKOUT_NS (100 * US)

/* Once it has the lock, a call that waits for nothing else wakes up and returns within this. */
#define MAX_RETURN_AFTER_UNLOCK_NS (500 * US)

/* Its work cannot start before it has the lock, but may seem to by this much, since the times come
 * from two clocks and the lock's owner returns a little after it unlocks. */
#define MAX_EARLY_START_NS (50 * US)

/* A call that loads or pins returns within this after the calls that it locked out. Loading a small
 * module took 0.3 ms after its wait. */
#define MAX_WORK_AFTER_UNLOCK_NS (2 * MS)

static bool loads_or_pins(const struct trace *t, const struct call *call)
{
    enum api_kind kind = call_kind(t, call);

    return kind == API_LOAD || call->flags & CALL_LOADED ||
           (kind == API_ALLOC && call_api(t, call)->memory == MEMORY_PINNED);
}

/* The calls that are slow enough to be locked out or to lock another out, sorted by end. Here and
 * below, the `node` of a struct due is a call. */
static heap slow_calls_by_end(const struct trace *t)
{
    heap slow = {0};

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];

        if (call->end_ns - call->start_ns >= MIN_LOCKOUT_NS && !(call->flags & CALL_UNFINISHED))
            VEC_PUSH(&slow, (struct due){.ns = call->end_ns, .node = i});
    }

    VEC_SORT(&slow, compare_dues);
    return slow;
}

/* `owner` is the last call of the same context that may have held the lock. */
static bool was_locked_out(const struct trace *t, uint32_t index, const struct call *owner)
{
    const struct call *call = &t->calls.at[index];
    int64_t unlock_ns = owner->end_ns;

    bool spans_unlock = unlock_ns - call->start_ns >= MIN_LOCKOUT_NS && unlock_ns < call->end_ns;
    if (owner->thread == call->thread || !spans_unlock)
        return false;

    /* If its work ran before that, the call got in first. */
    if (call_ops(t, index) && t->ops.at[call->first_op].start_ns < unlock_ns - MAX_EARLY_START_NS)
        return false;

    /* A call that may hold the lock itself can go on to wait for the GPU, for however long. */
    enum api_kind kind = call_kind(t, call);
    if (api_may_hold_lock(kind))
        return true;
    if (api_is_explicit_wait(kind) || call->flags & CALL_POLLED)
        return false;
    return call->end_ns - unlock_ns < MAX_RETURN_AFTER_UNLOCK_NS;
}

/* The call that locked out the nth of the slow calls, and yet ended after it; or NONE. */
static uint32_t outlasting_owner(const struct trace *t, const heap *slow, uint32_t nth)
{
    uint32_t index = slow->at[nth].node;
    const struct call *call = &t->calls.at[index];
    int64_t limit_ns = min64(MAX_WORK_AFTER_UNLOCK_NS, call->end_ns - call->start_ns);

    bool ran_early = call_ops(t, index) &&
                     t->ops.at[call->first_op].start_ns < call->end_ns - MAX_RETURN_AFTER_UNLOCK_NS;
    if (ran_early || api_is_explicit_wait(call_kind(t, call)) || call->flags & CALL_POLLED)
        return NONE;

    for (nth++; nth < slow->count && slow->at[nth].ns - call->end_ns < limit_ns; nth++) {
        const struct call *owner = &t->calls.at[slow->at[nth].node];

        if (loads_or_pins(t, owner) && owner->start_ns < call->start_ns &&
            owner->context == call->context && owner->thread != call->thread)
            return slow->at[nth].node;
    }
    return NONE;
}

static void add_lockout(struct model *m, struct trace *t, uint32_t call, uint32_t owner)
{
    struct lockouts *lockouts = &m->lockouts;

    t->calls.at[call].flags |= CALL_LOCKED_OUT;
    map_set(&lockouts->owner_of, call, owner);

    uint32_t total = map_get(&lockouts->total_of, owner);
    if (total == NONE) {
        total = VEC_PUSH(&lockouts->totals_ns, 0);
        map_set(&lockouts->total_of, owner, total);
    }
    lockouts->totals_ns.at[total] += call_start_ns(m, call) - t->calls.at[call].start_ns;

    /* A replay keeps the end of a call only if it has a wait_info of its own. */
    call_own_wait(m, owner);
}

/* Whether the driver took a locked-out call before one that was not locked out. */
static bool was_taken_before(const struct trace *t, struct due locked_out, uint32_t other)
{
    const struct call *call = &t->calls.at[other];

    /* A stand-in comes before every real call of the same time. */
    if (call->flags & CALL_UNSEEN)
        return locked_out.ns < call->start_ns;
    return due_before(locked_out, (struct due){.ns = call->start_ns, .node = other});
}

/* Merges the locked-out calls, which it takes from the heap, with the others in recorded order. */
static uint32_t *new_driver_order(const struct trace *t, heap *locked_out)
{
    uint32_t *order = xmalloc(t->calls.count * sizeof *order);
    uint32_t count = 0;

    for (uint32_t i = 0; i < t->calls.count; i++) {
        if (t->calls.at[i].flags & CALL_LOCKED_OUT)
            continue;

        while (locked_out->count && was_taken_before(t, locked_out->at[0], i))
            order[count++] = heap_pop(locked_out).node;
        order[count++] = i;
    }

    while (locked_out->count)
        order[count++] = heap_pop(locked_out).node;
    return order;
}

void find_lockouts(struct model *m, struct trace *t)
{
    if (t->threads.count < 2)
        return;

    heap slow = slow_calls_by_end(t);
    heap locked_out = {0}; /* by when they got the lock */
    uint32_t *last_owner = new_indices(t->contexts.count);

    for (uint32_t i = 0; i < slow.count; i++) {
        uint32_t index = slow.at[i].node;
        const struct call *call = &t->calls.at[index];
        uint32_t owner = last_owner[call->context];

        /* One that has locked another out had the lock first, whatever else ended meanwhile. */
        if (call_locked_out_ns(m, index))
            owner = NONE;
        else if (owner == NONE || !was_locked_out(t, index, &t->calls.at[owner]))
            owner = outlasting_owner(t, &slow, i);

        if (owner != NONE) {
            add_lockout(m, t, index, owner);
            heap_push(&locked_out, call_start_ns(m, index), index);
        }

        bool had_lock = owner == NONE || t->calls.at[owner].end_ns < call->end_ns;
        if (had_lock && (api_may_hold_lock(call_kind(t, call)) || loads_or_pins(t, call)))
            last_owner[call->context] = index;
    }

    if (locked_out.count)
        m->lockouts.driver_order = new_driver_order(t, &locked_out);

    free(last_owner);
    free(locked_out.at);
    free(slow.at);
}

void lockouts_free(struct lockouts *lockouts)
{
    map_free(&lockouts->owner_of);
    map_free(&lockouts->total_of);
    free(lockouts->totals_ns.at);
    free(lockouts->driver_order);
}
