/* No call reaches the driver with queue_lock held, since any may block. */
#include "inject/fix/other_calls.h"

#include "base/hash.h"
#include "inject/fix/explicit_waits.h"
#include "inject/fix/facts.h"
#include "inject/fix/launches.h"
#include "inject/fix/overtaking.h"
#include "inject/fix/proofs.h"
#include "inject/fix/queue.h"
#include "inject/fix/settings.h"
#include "inject/fix/settle.h"
#include "inject/fix/transfers.h"

CUresult on_event_create(struct call *call, handler *handle)
{
    CUresult result = handle(call);
    if (result != CUDA_SUCCESS)
        return result;

    uintptr_t event = *(const uintptr_t *)call->word[0];
    gate_lock();
    if (!gate.forgetting_calls && !gpus_paused) {
        proof_set(PROOF_EVENT, event, (uintptr_t)current_context());
        proof_set(PROOF_EVENT_USE, event, 1);
    }
    gate_unlock();
    return CUDA_SUCCESS;
}

/* Allocators query and destroy old events all the time. That concerns the queue only while a
 * command names the event. */
CUresult on_event(struct call *call, const struct role *role, handler *handle)
{
    uintptr_t event = call->word[0];

    gate_lock();
    uint64_t last_use = proof_get(PROOF_EVENT_USE, event);
    bool is_unused = last_use && (queue_has_reached(last_use - 1) || !rule_is_on("event"));
    if (!is_unused || explicit_wait_is_deferred)
        settle(call, role);

    if (!is_unused && asks_about_queued_work(call)) {
        gate_unlock();
        return CUDA_ERROR_NOT_READY;
    }

    if (role->kind == ROLE_EVENT_DESTROY) {
        proof_set(PROOF_EVENT, event, 0);
        proof_set(PROOF_EVENT_USE, event, 0);
    }
    gate_unlock();
    return handle(call);
}

/* The first query may load the kernel, which waits for running ones; and those may be waiting for
 * one that is still queued. */
CUresult on_kernel_query(struct call *call, const struct role *role, handler *handle)
{
    uintptr_t kernel = call->word[role->subject];
    uintptr_t context = (uintptr_t)current_context();

    gate_lock();
    if (proof_get(PROOF_LOADED, kernel) != context) {
        settle(call, role);
        proof_set(PROOF_LOADED, kernel, context);
    }
    gate_unlock();
    return handle(call);
}

/* Needs the lock. Nothing is queued or learned until end_forgetting(). */
static void begin_forgetting(const struct call *call, const struct role *role)
{
    gate.forgetting_calls++;
    gate.generation++;
    settle(call, role);
}

static CUresult end_forgetting(CUresult result)
{
    gate_lock();
    gate.forgetting_calls--;
    transfers_forget();
    gate_unlock();
    return result;
}

/* Libraries set an attribute to the value that it has before every launch. */
CUresult on_kernel_setting(struct call *call, const struct role *role, handler *handle)
{
    unsigned attribute = call->word[role->attribute];
    uint64_t value = (unsigned)call->word[role->attribute + 1] + UINT64_C(1);
    uint64_t setting =
        hash_word(hash_word(attribute, (uintptr_t)current_context()), call->word[role->subject]);

    gate_lock();
    if (proof_get(PROOF_SETTING, setting) == value) {
        gate_unlock();
        return handle(call);
    }

    begin_forgetting(call, role);
    if (rule_is_on("setting"))
        launches_note_attribute(attribute);
    proof_set(PROOF_SETTING, setting, value);
    gate_unlock();
    return end_forgetting(handle(call));
}

CUresult on_forgetting(struct call *call, const struct role *role, handler *handle)
{
    gate_lock();
    begin_forgetting(call, role);
    explicit_waits_note_work(NULL, NULL);

    if (role->kind == ROLE_STREAM_DESTROY) {
        proof_set(PROOF_STREAM, call->word[0], 0);
    } else if (call->api->kind == API_CAPTURE_BEGIN) {
        proofs_forget(); /* it may have overtaken the queue, whose graphs are then in use */
    } else {
        proofs_forget();
        launches_forget();
        explicit_waits_forget();
        queue_forget_graphs();
    }
    gate_unlock();
    return end_forgetting(handle(call));
}

/* Needs the lock, and lets go of it. One round trip to the GPU serves for the wait and the call. */
static CUresult observe_in_place_of_wait(struct call *call, const struct role *role,
                                         handler *handle)
{
    drain(call, role);
    gate_unlock();
    CUresult result = handle(call);

    gate_lock();
    if (result == CUDA_SUCCESS)
        explicit_wait_dismiss();
    else
        settle(call, role);
    gate_unlock();
    return result;
}

CUresult on_observing(struct call *call, const struct role *role, handler *handle)
{
    gate_lock();
    choose_relay(call);
    if (explicit_wait_is_included(call))
        return observe_in_place_of_wait(call, role, handle);

    settle(call, role);
    bool is_pending = asks_about_queued_work(call);
    gate_unlock();
    return is_pending ? CUDA_ERROR_NOT_READY : handle(call);
}

CUresult on_other(struct call *call, const struct role *role, handler *handle)
{
    if (!gate_is_dormant()) {
        gate_lock();
        settle(call, role);
        explicit_waits_note_work(NULL, NULL);
        gate_unlock();
    }

    /* A dormant queue knows no memory, and looks at the libraries before its next trial. */
    CUresult result = handle(call);
    if (gate_is_dormant())
        return result;

    facts_check_libraries();
    gate_lock();
    transfers_forget();
    gate_unlock();
    return result;
}
