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
    if (turns->audit.calls >= TURN_CALLS)
        turns->pause_calls = audit_end_turn(&turns->audit, unhooked_now_ns(), 0);
}

bool turns_admit(struct turns *turns, struct gpu *gpu, const char *call)
{
    if (is_eager())
        return true;

    pthread_mutex_lock(&turns->lock);
    audit_note_wait(&turns->audit);
    if (turns->pause_calls > 0)
        turns->pause_calls--;
    else if (audit_note_call(&turns->audit))
        end_turn(turns, gpu, call);

    bool applies = turns->pause_calls == 0 && turns->audit.turn != TURN_DIRECT;
    pthread_mutex_unlock(&turns->lock);
    return applies;
}
