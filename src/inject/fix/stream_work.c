/* Work that is not queued is made directly, and its success is the proof that lets the next be. */
#include "inject/fix/stream_work.h"

#include "inject/common/driver.h"
#include "inject/fix/clock.h"
#include "inject/fix/contexts.h"
#include "inject/fix/explicit_waits.h"
#include "inject/fix/facts.h"
#include "inject/fix/fences.h"
#include "inject/fix/kernels.h"
#include "inject/fix/launches.h"
#include "inject/fix/origins.h"
#include "inject/fix/proofs.h"
#include "inject/fix/queue.h"
#include "inject/fix/settings.h"
#include "inject/fix/settle.h"
#include "inject/fix/stats.h"
#include "inject/fix/transfers.h"
#include "inject/fix/visible_work.h"

static bool event_describe(const struct call *call, const struct role *role,
                           struct command *command)
{
    if (role->flags && (unsigned)call->word[role->flags] != 0)
        return false;

    command->kind = COMMAND_PLAIN;
    memcpy(command->word, call->word, sizeof command->word);
    return proof_get(PROOF_EVENT, call_arg(call, ARG_OBJECT)) == (uintptr_t)command->context;
}

/* JAX follows each operation with one. */
static bool host_function_describe(const struct call *call, struct command *command)
{
    enum { FUNCTION = 1 };

    command->kind = COMMAND_PLAIN;
    memcpy(command->word, call->word, sizeof command->word);
    return call->word[FUNCTION] != 0;
}

/* Needs the lock. Stores the size of the command's data. */
static bool describe(const struct call *call, const struct role *role, struct command *command,
                     size_t *data_bytes)
{
    if (proof_get(PROOF_STREAM, (uintptr_t)command->stream) != (uintptr_t)command->context &&
        command->stream != CU_STREAM_LEGACY)
        return false;

    if (role->kind == ROLE_LAUNCH) {
        if (!launch_describe(call, command))
            return false;
        *data_bytes = launch_data_bytes(&command->launch);
        return true;
    }

    /* Another process may wait for an event as soon as it has been told that it is recorded. */
    if (facts_lasting() & HAZARD(KEEP_SHARED))
        return false;
    if (role->kind == ROLE_MEMSET)
        return memset_describe(call, role->width, command);
    if (role->kind == ROLE_HOST_FUNCTION)
        return host_function_describe(call, command);
    if (role->kind != ROLE_COPY)
        return event_describe(call, role, command);
    return copy_describe(call, command);
}

/* Needs the lock, and may let go of it meanwhile. NULL if nothing may be queued now. */
static struct command *reserve(void)
{
    while (gate_is_open() && (gate.author == this_thread || queue_is_empty())) {
        struct command *command = queue_reserve();
        if (command)
            return command;
        pacing_charge(&gate.pacing, wait_for_queue(queue_half_way(), NULL, NULL));
    }
    return NULL;
}

/* Only under the lock, which spares each an atomic addition. */
static void count_queued(const struct command *command)
{
    struct queue_stats *stats = &fix_stats()->queue;

    if (command->kind == COMMAND_LAUNCH)
        stats->queued_launches++;
    else if (command->kind == COMMAND_UPLOAD)
        stats->queued_uploads++;
}

/* Work in one stream. */
struct work {
    struct call *call;
    const struct role *role;
    CUcontext context;
    CUstream stream;
    struct gpu *gpu; /* only for a copy that may wait */
    struct call_origin origin;
};

static bool is_event(const struct work *work)
{
    return work->role->kind == ROLE_RECORD || work->role->kind == ROLE_FOLLOW;
}

static enum call_class class_of(const struct work *work)
{
    if (work->role->kind == ROLE_HOST_FUNCTION)
        return CLASS_HOST_FUNCTION;
    return is_event(work) ? CLASS_EVENT : CLASS_LAUNCH;
}

/* Needs the lock. */
static bool take_upload(const struct work *work, struct command *command, size_t *data_bytes)
{
    const struct call *call = work->call;

    /* A recording must show the program's own source, and not the queue's copy of it. */
    if (work->origin.thread)
        return false;
    if (!call->api->async && !(work->gpu && explicit_wait_may_defer(work->gpu, call, work->stream)))
        return false;
    if (!upload_fill(command, call_pointer(call, ARG_SOURCE), data_bytes))
        return false;

    pacing_note_bytes(&gate.pacing, command->upload.bytes);
    return true;
}

/* Needs the lock. */
static bool enqueue(const struct work *work)
{
    struct command *command = reserve();
    size_t data_bytes = 0;
    if (!command || !work->context || work->stream == CU_STREAM_PER_THREAD)
        return false;

    /* The recorder learns what a download may write when the program asks for it. */
    if (work->origin.thread && work->call->api->direction == COPY_D2H)
        return false;

    command->context = work->context;
    command->stream = work->stream;
    command->entry = work->call->function;
    command->event = is_event(work) ? call_arg(work->call, ARG_OBJECT) : 0;
    if (!describe(work->call, work->role, command, &data_bytes) || !explicit_wait_admits(command))
        return false;

    if (command->kind == COMMAND_UPLOAD && !take_upload(work, command, &data_bytes))
        return false;

    bool waits = command->kind == COMMAND_UPLOAD && !work->call->api->async;
    gate.author = this_thread;
    explicit_waits_note_work(work->context, work->stream);
    count_queued(command);
    pacing_note_queued(&gate.pacing, class_of(work));
    queue_push(command, data_bytes, &work->origin, waits);

    /* It earns no round trip, since on an idle GPU the driver's upload makes none either. */
    if (waits)
        explicit_wait_defer();
    if (is_event(work))
        proof_set(PROOF_EVENT_USE, call_arg(work->call, ARG_OBJECT), queue_end() + 1);
    if (pacing_owes_rent(&gate.pacing))
        pacing_pay_rent(&gate.pacing, unhooked_now_ns());
    return true;
}

static void after_enqueueing(const struct work *work)
{
    if (work->role->kind == ROLE_LAUNCH)
        kernels_note_queued(work->call, work->stream);
    else if (work->role->kind == ROLE_HOST_FUNCTION && rule_is_on("queued-function"))
        note_queued_visible(work->stream, KEEP_HOST_WORK);

    int64_t lost_ns = queue_start_work();
    if (lost_ns) {
        gate_lock();
        pacing_charge(&gate.pacing, lost_ns);
        gate_unlock();
    }
}

/* Needs the lock. The driver has accepted the work. */
static void learn(const struct work *work)
{
    if (gpus_paused || work->stream == CU_STREAM_PER_THREAD)
        return;

    /* The legacy handle means another stream in each context, and is always valid. */
    CUcontext context = work->context;
    if (work->stream != CU_STREAM_LEGACY && !proof_get(PROOF_STREAM, (uintptr_t)work->stream) &&
        driver.StreamGetCtx(work->stream, &context) == CUDA_SUCCESS)
        proof_set(PROOF_STREAM, (uintptr_t)work->stream, (uintptr_t)context);

    bool is_own_stream =
        work->stream == CU_STREAM_LEGACY ||
        proof_get(PROOF_STREAM, (uintptr_t)work->stream) == (uintptr_t)work->context;
    if (!is_own_stream)
        return;

    if (work->role->kind == ROLE_LAUNCH && launch_learn(work->call, work->context))
        pacing_note_new_launch(&gate.pacing);
    else if (work->role->kind == ROLE_RECORD && !work->role->flags)
        proof_set(PROOF_EVENT, call_arg(work->call, ARG_OBJECT), (uintptr_t)work->context);
}

/* It takes the loader's lock, so the caller must hold none of ours. */
static void start_trial(void)
{
    facts_check_libraries();
    fences_watch_exits(settle_at_exit);

    gate_lock();
    bool is_first = !gate.has_tried_thread;
    gate.has_tried_thread = true;
    gate_unlock();

    struct queue_stats *stats = &fix_stats()->queue;
    stats_add(&stats->trials, 1);
    if (is_first && settings.fixes_launch && !queue_start_thread())
        stats->aside_for = ASIDE_ONE_CORE;
    if (facts_have_unseen_work())
        stats->aside_for = ASIDE_LIBRARY;
}

/* Needs the lock, and lets go of it. */
static CUresult make_directly(const struct work *work, handler *handle)
{
    bool is_launch = work->role->kind == ROLE_LAUNCH;

    settle(work->call, work->role);
    explicit_waits_note_work(work->context, work->stream);
    if (is_launch)
        count_roughly(&fix_stats()->queue.direct_launches);

    /* What goes by meanwhile may be in any stream, and may free any memory. */
    if (!pacing_is_learning(&gate.pacing) && !is_eager() && queue_is_empty()) {
        explicit_waits_note_work(NULL, NULL);
        transfers_forget();
        gate.dormant_calls = (int64_t)pacing_skip_pause(&gate.pacing);
    }

    bool may_learn = !gate.forgetting_calls;
    uint64_t generation_before = gate.generation;
    gate_unlock();

    int64_t start_ns = unhooked_now_ns();
    CUresult result = handle(work->call);

    /* The time of a copy or a memset depends on its size. */
    bool is_timed = is_launch || class_of(work) != CLASS_LAUNCH;
    int64_t took_ns = is_timed ? unhooked_now_ns() - start_ns : 0;

    gate_lock();
    if (result == CUDA_SUCCESS && may_learn && gate.generation == generation_before)
        learn(work);
    if (work->role->kind == ROLE_COPY && !work->call->api->async)
        explicit_waits_note_kept(false);
    if (gate.dormant_calls <= 0 && pacing_spare_tight_loop(&gate.pacing, start_ns))
        fix_stats()->queue.spared_trials++;

    bool starts_trial =
        gate.dormant_calls <= 0 && pacing_note_direct(&gate.pacing, class_of(work), took_ns);
    bool nears_trial = pacing_nears_trial(&gate.pacing);
    gate_unlock();

    if (nears_trial)
        queue_wake_thread();
    if (starts_trial)
        start_trial();
    return result;
}

/* Needs the lock, and lets go of it meanwhile. */
static void end_turn(const struct work *work)
{
    struct queue_stats *stats = &fix_stats()->queue;

    settle(work->call, work->role);
    pacing_end_turn(&gate.pacing, unhooked_now_ns());
    stats->audited_queued_ns = gate.pacing.audit.queued_ns;
    stats->audited_direct_ns = gate.pacing.audit.direct_ns;
}

CUresult on_work(struct call *call, const struct role *role, handler *handle)
{
    queue_expect_push();

    struct work work = {
        .call = call,
        .role = role,
        .context = current_context(),
        .stream = launch_stream(call),
        .origin = origin_of(call),
    };
    if (role->kind == ROLE_COPY && !call->api->async) {
        work.gpu = gpu_of(work.context);
        facts_check_libraries();
    }

    gate_lock();
    if (gate.pacing.is_on && class_of(&work) == CLASS_LAUNCH && audit_note_call(&gate.pacing.audit))
        end_turn(&work);
    if (!enqueue(&work))
        return make_directly(&work, handle);
    gate_unlock();

    after_enqueueing(&work);
    return CUDA_SUCCESS;
}

CUresult on_explicit_wait(struct call *call, const struct role *role, handler *handle)
{
    bool is_for_context = role->kind == ROLE_SYNC_CONTEXT;
    CUstream stream = is_for_context ? NULL : call_stream(call);
    struct gpu *gpu = settings.fixes_sync ? gpu_current() : NULL;
    facts_check_libraries();

    gate_lock();
    if (gpu && gate_is_open() && gate.pacing.run_length > 0 &&
        explicit_wait_may_defer(gpu, call, stream)) {
        queue_mark();
        explicit_wait_defer();
        pacing_note_deferred_wait(&gate.pacing);
        fix_stats()->queue.deferred_waits++;
        gate_unlock();
        return CUDA_SUCCESS;
    }

    /* Only the one thread's waits are ever deferred, so none can come between this and the call. */
    choose_relay(call);
    settle(call, role);
    explicit_waits_note_kept(is_for_context);
    count_roughly(&fix_stats()->queue.kept_waits);
    gate_unlock();
    return handle(call);
}
