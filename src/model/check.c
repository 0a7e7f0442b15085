/* Compares predicted with observed blocking. */
#include "model/check.h"

static bool is_checked(const struct trace *t, const struct call *call)
{
    enum api_kind kind = call_kind(t, call);
    return (api_enqueues(kind) || api_is_explicit_wait(kind) || kind == API_FREE) &&
           !call->result && !(call->flags & (CALL_LOADED | CALL_UNSEEN | CALL_UNFINISHED));
}

static int64_t predicted_ns(const struct model *m, uint32_t index)
{
    const struct step *step = &m->steps[index];
    bool by_rule = step->hold == HOLD_BY_RULE || step->hold == HOLD_BLOCKING_LAUNCH;
    if (!by_rule || step->is_from_timeline)
        return 0;
    /* An upload that waits is staged piece by piece, and so lasts about as long as its transfer. */
    uint32_t last = step->work != NONE ? step->work : step->gate;
    return m->nodes.at[last].end_ns - m->trace->calls.at[index].start_ns;
}

struct model_check model_check(const struct model *m)
{
    struct model_check check = {.broken_orders = m->broken_orders};
    for (uint32_t i = 0; i < m->trace->calls.count; i++) {
        const struct call *call = &m->trace->calls.at[i];
        if (!is_checked(m->trace, call))
            continue;
        bool blocked = call_ns(call) >= BLOCKING_NS;
        check.calls++;
        check.blocked += blocked;
        check.predicted += blocked == (predicted_ns(m, i) >= BLOCKING_NS);
    }
    return check;
}
