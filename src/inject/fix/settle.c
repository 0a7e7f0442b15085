/* Invariant: when a call that is not queued reaches the driver, so has every command that could
 * matter to it, and no explicit wait is deferred. The queue holds the commands of one thread at a
 * time, its author. */
#include "inject/fix/settle.h"

#include "api/api.h"
#include "inject/fix/clock.h"
#include "inject/fix/explicit_waits.h"
#include "inject/fix/facts.h"
#include "inject/fix/origins.h"
#include "inject/fix/overtaking.h"
#include "inject/fix/queue.h"
#include "inject/fix/relay.h"
#include "inject/fix/settings.h"
#include "inject/fix/stats.h"

/* After so long, a queue that another thread has filled counts as held up by a full stream. */
#define HELD_UP_NS (10 * MS)

struct gate gate;
THREAD_LOCAL unsigned this_thread;

/* These two are under queue_lock. */
static unsigned threads_seen;
static int64_t excused_ns; /* as much of queue_excused_ns() as pacing has been spared */

/* What the program would have been told by a call that has returned success instead. */
static _Atomic CUresult untold_error;
static atomic_bool has_failed;

void gate_lock(void)
{
    queue_lock();

    if (!this_thread) {
        this_thread = ++threads_seen;
        if (threads_seen > 1)
            explicit_waits_note_second_thread();
    }
}

void gate_unlock(void)
{
    queue_unlock();
}

/* Nothing is queued after an error, so that the driver can tell the next one itself. */
static void note_error(CUresult result)
{
    if (result == CUDA_SUCCESS || untold_error)
        return;

    untold_error = result;
    has_failed = true;
    fix_stats()->fault_at_exit = result;
    fix_stats()->queue.aside_for = ASIDE_ERROR;
}

/* Loading and teardown are left out, since the runtime does those and hides their results. */
CUresult tell_error(const struct call *call, CUresult result)
{
    enum api_kind kind = call->api->kind;
    if (!untold_error || kind == API_OTHER || kind == API_LOAD || kind == API_TEARDOWN)
        return result;

    fix_stats()->fault_at_exit = CUDA_SUCCESS;
    return atomic_exchange(&untold_error, CUDA_SUCCESS);
}

/* Needs the lock. */
static void finish_wait(void)
{
    if (!explicit_wait_is_deferred)
        return;

    note_error(explicit_wait_finish());
    pacing_note_finished_wait(&gate.pacing);
}

int64_t wait_for_queue(uint64_t position, const struct call *call, const struct role *role)
{
    if (queue_has_reached(position))
        return 0;

    bool is_foreign = call && gate.author != this_thread;
    int64_t start_ns = unhooked_now_ns();
    gate_unlock();
    if (!queue_wait(position, is_foreign ? HELD_UP_NS : NO_LIMIT) && !may_overtake(call, role))
        queue_wait(position, NO_LIMIT);
    queue_lock();

    int64_t lost_ns = unhooked_now_ns() - start_ns - (queue_excused_ns() - excused_ns);
    excused_ns = queue_excused_ns();
    return lost_ns > 0 ? lost_ns : 0;
}

/* A recording must show the wait on the thread that it holds up. */
void choose_relay(struct call *call)
{
    call->is_relayed =
        gate_is_open() && queue_thread_is_awake() && !origins_are_recorded() && relay_suits(call);
}

void drain(const struct call *call, const struct role *role)
{
    bool is_relayed = call && call->is_relayed;

    if (rule_is_on("drain"))
        pacing_end_run(&gate.pacing, wait_for_queue(queue_end(), call, role), is_relayed);

    if (role && (role->kind == ROLE_SYNC_CONTEXT || role->kind == ROLE_SYNC_STREAM ||
                 role->kind == ROLE_OBSERVES))
        audit_note_wait(&gate.pacing.audit);

    /* A kernel's fault is sticky, so the driver tells it to the next call as it always would. */
    CUresult error = queue_error();
    if (error != CUDA_SUCCESS && !atomic_exchange(&has_failed, true) && !api_is_fault((int)error))
        note_error(error);
}

void settle(const struct call *call, const struct role *role)
{
    drain(call, role);
    if (rule_is_on("finish"))
        finish_wait();
}

void settle_for_clock(void)
{
    queue_lock();
    if (explicit_wait_is_deferred) {
        pacing_end_run(&gate.pacing, wait_for_queue(queue_marked_position(), NULL, NULL), false);
        finish_wait();
    }
    gate_unlock();
}

void settle_at_exit(void)
{
    queue_lock();
    settle(NULL, NULL);
    gate_unlock();
}

/* Work in one context does not follow the fences of another. */
static bool has_foreign_fence(void)
{
    if (!gpus_are_several())
        return false;

    for (const struct gpu *gpu = gpus; gpu < gpus + gpus_used; gpu++)
        if (gpu->deferred_wait)
            return true;
    return false;
}

bool gate_is_open(void)
{
    const hazard_set closing = HAZARD(KEEP_EXITING) | HAZARD(KEEP_UNKNOWN_CALL);

    if (!pacing_allows_queueing(&gate.pacing) && !(is_eager() && gate.has_tried_thread))
        return false;
    if (gate.forgetting_calls || gpus_paused || has_foreign_fence())
        return false;
    return !has_failed && !queue_error() && !(facts_lasting() & closing) &&
           !facts_have_unseen_work();
}
