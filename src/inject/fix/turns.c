/* A turn ends when its deferred waits are over, or running ahead of the GPU would count as gain. */
#include "inject/fix/turns.h"

#include "inject/fix/clock.h"
#include "inject/fix/fences.h"
#include "inject/fix/settings.h"

/* Needs the lock, and lets go of it meanwhile. */
static void end_turn(struct turns *turns, struct gpu *gpu, const char *call)
{
    pthread_mutex_unlock(&turns->lock);
    finish_deferred(gpu, call);
    pthread_mutex_lock(&turns->lock);

    /* Another thread may have ended it meanwhile. */
    if (turns->audit.calls >= audit_turn_calls(&turns->audit))
        turns->pause_calls = audit_end_turn(&turns->audit, unhooked_now_ns(), 0, 0);
}

/* Needs the lock. Each stretch of calls is timed, since the first ones have start-up in them. */
static void plan_first_audit(struct turns *turns)
{
    struct audit *audit = &turns->audit;
    if (audit->calls % SHORT_TURN_CALLS != 0)
        return;

    int64_t now_ns = unhooked_now_ns();
    int64_t call_ns = (now_ns - turns->stretch_start_ns) / SHORT_TURN_CALLS;
    turns->stretch_start_ns = now_ns;

    if (audit->calls > 0 && call_ns < FREQUENT_CALL_NS) {
        audit->turn_calls = SHORT_TURN_CALLS;
        audit->rest_calls = SHORT_TURN_CALLS;
    }
}

bool turns_admit(struct turns *turns, struct gpu *gpu, const char *call)
{
    if (is_eager())
        return true;

    uint64_t pause_calls = atomic_load_explicit(&turns->pause_calls, memory_order_relaxed);
    if (pause_calls > 0) {
        atomic_store_explicit(&turns->pause_calls, pause_calls - 1, memory_order_relaxed);
        return pause_calls == 1;
    }

    pthread_mutex_lock(&turns->lock);
    if (turns->audit.turn == TURN_NONE && turns->audit.rest_calls == 0)
        plan_first_audit(turns);

    audit_note_wait(&turns->audit);
    if (audit_note_call(&turns->audit))
        end_turn(turns, gpu, call);

    bool applies = turns->pause_calls == 0 && turns->audit.turn != TURN_DIRECT;
    pthread_mutex_unlock(&turns->lock);
    return applies;
}
