/* The host's time before each call. */
#include "model/pauses.h"

#include <stdlib.h>

struct pauses pauses_new(const struct model *m)
{
    const struct trace *t = m->trace;
    struct pauses pauses = {.m = m};
    uint32_t calling_threads = 0;

    for (uint32_t i = 0; i < t->threads.count; i++)
        if (m->first_call[i] != NONE)
            calling_threads++;
    if (calling_threads <= 1)
        return pauses;

    pauses.previous = new_indices(t->calls.count);
    for (uint32_t i = 0; i < t->calls.count; i++)
        if (m->next_call[i] != NONE)
            pauses.previous[m->next_call[i]] = i;
    return pauses;
}

void pauses_free(struct pauses *pauses)
{
    free(pauses->previous);
}

struct pause pause_before(const struct pauses *pauses, uint32_t call)
{
    const struct model *m = pauses->m;
    const struct wait_info *wait = call_wait(m, call);
    struct pause pause = {.after = previous_call(pauses, call)};

    if (pause.after != NONE)
        pause.span.start_ns = model_call(m, pause.after)->end_ns;

    for (uint32_t i = 0; i < wait->handovers; i++) {
        uint32_t from = m->handovers.at[wait->first_handover + i];

        if (model_call(m, from)->end_ns > pause.span.start_ns) {
            pause.span.start_ns = model_call(m, from)->end_ns;
            pause.after = from;
        }
    }

    pause.span.end_ns = max64(pause.span.start_ns, model_call(m, call)->start_ns);
    return pause;
}
