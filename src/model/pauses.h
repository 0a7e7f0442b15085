/* A pause is the host's time before a call: from the end of the thread's previous call, or of
 * another thread's call that it had to wait for, whichever came last. */
#ifndef WHYWAIT_MODEL_PAUSES_H
#define WHYWAIT_MODEL_PAUSES_H

#include "model/work.h"

struct pause {
    struct span span;
    uint32_t after; /* the call with whose end it begins, or NONE */
};

struct pauses {
    const struct model *m;
    uint32_t *previous; /* by call: the one before it on its thread; NULL if there is one thread */
};

struct pauses pauses_new(const struct model *m);
void pauses_free(struct pauses *pauses);

/* Whether all calls are of one thread. */
static inline bool has_one_caller(const struct pauses *pauses)
{
    return !pauses->previous;
}

/* The previous call of the same thread, or NONE. */
static inline uint32_t previous_call(const struct pauses *pauses, uint32_t call)
{
    if (pauses->previous)
        return pauses->previous[call];
    return call ? call - 1 : NONE;
}

/* Of the calls that hand over to `call`, and of `previous` or NONE, the one that ended last. */
uint32_t last_handover(const struct model *m, uint32_t call, uint32_t previous);

static inline struct pause pause_before(const struct pauses *pauses, uint32_t call)
{
    const struct model *m = pauses->m;
    uint32_t after = previous_call(pauses, call);

    if (m->wait_of[call])
        after = last_handover(m, call, after);

    int64_t start_ns = after == NONE ? 0 : model_call(m, after)->end_ns;
    return (struct pause){{start_ns, max64(start_ns, model_call(m, call)->start_ns)}, after};
}

#endif
