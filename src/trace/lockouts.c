/* A free or a blocking copy holds its context's lock while it waits for the GPU, and other threads'
 * calls stand at the door; an explicit wait does not. (H100, driver 580.) Such a call takes effect
 * only when it is let in, so that is where it belongs in the order of calls. */
#include <stdlib.h>

#include "trace/links.h"

enum { SLOW_NS = 100000, PROMPTLY_NS = 500000, CLOCK_SLACK_NS = 50000 };

static bool was_locked_out(const struct trace *t, const struct call *call,
                           const struct call *holder)
{
    enum api_kind kind = call_kind(t, call);
    bool has_ops = call_ops(t, (uint32_t)(call - t->calls.at));
    if (holder->thread == call->thread || holder->end_ns - call->start_ns < SLOW_NS ||
        (has_ops && t->ops.at[call->first_op].start_ns < holder->end_ns - CLOCK_SLACK_NS))
        return false;
    return api_may_hold_lock(kind) ||
           (!api_is_explicit_wait(kind) && !(call->flags & CALL_POLLED) &&
            call->end_ns - holder->end_ns < PROMPTLY_NS);
}

static int compare_ends(const void *left, const void *right)
{
    const struct call *a = *(struct call *const *)left, *b = *(struct call *const *)right;
    return a->end_ns != b->end_ns ? compare64(a->end_ns, b->end_ns) : (a > b) - (a < b);
}

static void find_lockouts(struct trace *t)
{
    VEC(struct call *) slow = {0};
    for (uint32_t i = 0; i < t->calls.count && t->threads.count > 1; i++)
        if (t->calls.at[i].end_ns - t->calls.at[i].start_ns >= SLOW_NS &&
            !(t->calls.at[i].flags & CALL_UNFINISHED))
            VEC_PUSH(&slow, &t->calls.at[i]);
    VEC_SORT(&slow, compare_ends);
    uint32_t *last_holder = new_indices(t->contexts.count);
    for (uint32_t i = 0; i < slow.count; i++) {
        struct call *call = slow.at[i];
        uint32_t index = (uint32_t)(call - t->calls.at), holder = last_holder[call->context];
        if (holder != NONE && t->calls.at[holder].end_ns < call->end_ns &&
            was_locked_out(t, call, &t->calls.at[holder])) {
            VEC_PUSH(&t->lockouts, (struct lockout){call->start_ns, index, holder});
            call->start_ns = t->calls.at[holder].end_ns;
            call->flags |= CALL_LOCKED_OUT;
        }
        if (api_may_hold_lock(call_kind(t, call)))
            last_holder[call->context] = index;
    }
    free(last_holder);
    free(slow.at);
}

static int compare_lockouts(const void *left, const void *right)
{
    return compare64(((const struct lockout *)left)->call, ((const struct lockout *)right)->call);
}

const struct lockout *trace_lockout(const struct trace *t, uint32_t call)
{
    if (!(t->calls.at[call].flags & CALL_LOCKED_OUT))
        return NULL;
    return bsearch(&(struct lockout){.call = call}, t->lockouts.at, t->lockouts.count,
                   sizeof *t->lockouts.at, compare_lockouts);
}

int64_t call_made_ns(const struct trace *t, uint32_t call)
{
    const struct lockout *lockout = trace_lockout(t, call);
    return lockout ? lockout->since_ns : t->calls.at[call].start_ns;
}

static int compare_calls(const void *left, const void *right)
{
    const struct call *a = left, *b = right;

    if (a->start_ns != b->start_ns)
        return compare64(a->start_ns, b->start_ns);
    return compare64(b->flags & CALL_UNSEEN, a->flags & CALL_UNSEEN);
}

void trace_move_locked_out_calls(struct trace *t)
{
    find_lockouts(t);
    if (!t->lockouts.count)
        return;

    for (uint32_t i = 0; i < t->calls.count; i++)
        t->calls.at[i].first_op = i;
    VEC_SORT(&t->calls, compare_calls);

    uint32_t *moved_to = new_indices(t->calls.count);
    for (uint32_t i = 0; i < t->calls.count; i++)
        moved_to[t->calls.at[i].first_op] = i;
    for (uint32_t i = 0; i < t->lockouts.count; i++) {
        t->lockouts.at[i].call = moved_to[t->lockouts.at[i].call];
        t->lockouts.at[i].holder = moved_to[t->lockouts.at[i].holder];
    }
    VEC_SORT(&t->lockouts, compare_lockouts);
    trace_relink(t, moved_to);
    free(moved_to);
}
