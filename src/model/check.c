/* Compares predicted with observed blocking. */
#include "model/check.h"

#include <stdlib.h>

#include "model/heap.h"

static bool is_checked(const struct trace *t, const struct call *call)
{
    enum api_kind kind = call_kind(t, call);
    return (api_enqueues(kind) || api_is_explicit_wait(kind) || kind == API_FREE) &&
           !call->result && !(call->flags & (CALL_LOADED | CALL_UNSEEN | CALL_UNFINISHED));
}

static int64_t made_ns(const struct trace *t, uint32_t index)
{
    const struct lockout *lockout = trace_lockout(t, index);
    return lockout ? lockout->since_ns : t->calls.at[index].start_ns;
}

/* When a call's own wait ends by the rules, or 0 if it has none. An upload that waits is staged
 * piece by piece, and so lasts about as long as its transfer. */
static int64_t released_ns(const struct model *m, uint32_t index)
{
    const struct step *step = &m->steps[index];
    bool by_rule = step->hold == HOLD_BY_RULE || step->hold == HOLD_BLOCKING_LAUNCH;
    if (!by_rule || step->is_from_timeline)
        return 0;
    return m->nodes.at[step->work != NONE ? step->work : step->gate].end_ns;
}

struct model_check model_check(const struct model *m)
{
    const struct trace *t = m->trace;
    struct model_check check = {.broken_orders = m->broken_orders};
    int64_t *locked_until_ns = xcalloc(t->contexts.count, sizeof *locked_until_ns);
    heap made = {0};
    for (uint32_t i = 0; i < t->calls.count; i++)
        if (is_checked(t, &t->calls.at[i]))
            VEC_PUSH(&made, (struct due){made_ns(t, i), i});
    VEC_SORT(&made, compare_dues);
    for (const struct due *due = made.at; due && due < made.at + made.count; due++) {
        const struct call *call = &t->calls.at[due->node];
        int64_t until_ns = released_ns(m, due->node), *lock_ns = &locked_until_ns[call->context];
        if (!api_is_explicit_wait(call_kind(t, call)))
            until_ns = max64(until_ns, *lock_ns);
        if (api_may_hold_lock(call_kind(t, call)))
            *lock_ns = until_ns;
        bool blocked = call->end_ns - due->ns >= BLOCKING_NS;
        check.calls++;
        check.blocked += blocked;
        check.predicted += blocked == (until_ns - due->ns >= BLOCKING_NS);
    }
    free(made.at);
    free(locked_until_ns);
    return check;
}
