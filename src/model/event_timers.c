/* Follows each thread through the stages of a timer. */
#include "model/event_timers.h"

#include <stdlib.h>

enum stage { STAGE_NONE, STAGE_STARTED, STAGE_RUNNING, STAGE_STOPPED };

static enum stage stage_after(enum stage stage, const struct model *m, uint32_t call)
{
    enum api_kind kind = model_kind(m, call);

    if (kind == API_EVENT_RECORD)
        return stage == STAGE_RUNNING || stage == STAGE_STOPPED ? STAGE_STOPPED : STAGE_STARTED;

    /* An event that a stream waits for is there for the order. */
    if (kind == API_STREAM_WAIT || (stage == STAGE_STOPPED && is_deliberate_wait(m, call)))
        return STAGE_NONE;

    if (stage != STAGE_NONE && call_ops(m->trace, call))
        return STAGE_RUNNING;
    return stage;
}

void find_event_timers(struct needs *needs, const struct model *m, uint32_t first_fault)
{
    if (m->trace->own_format)
        return;

    enum stage *stage_of = xcalloc(m->trace->threads.count, sizeof *stage_of);

    for (uint32_t i = 0; i < first_fault; i++) {
        enum stage *stage = &stage_of[model_call(m, i)->thread];

        if (*stage == STAGE_STOPPED && model_kind(m, i) == API_SYNC_EVENT &&
            needs->of_call[i] == NEED_NONE)
            needs->of_call[i] = NEED_EVENT_TIMER;
        *stage = stage_after(*stage, m, i);
    }
    free(stage_of);
}
