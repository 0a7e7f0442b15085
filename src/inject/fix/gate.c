/* Invariant: when a call that is not queued reaches the driver, so has every command that could
 * matter to it, and no explicit wait is deferred. The queue holds the commands of one thread at a
 * time, its author. */
#include "inject/fix/gate.h"

#include "api/api.h"
#include "base/hash.h"
#include "inject/common/driver.h"
#include "inject/common/guest.h"
#include "inject/fix/clock.h"
#include "inject/fix/contexts.h"
#include "inject/fix/explicit_waits.h"
#include "inject/fix/facts.h"
#include "inject/fix/fences.h"
#include "inject/fix/graphs.h"
#include "inject/fix/kernels.h"
#include "inject/fix/launches.h"
#include "inject/fix/overtaking.h"
#include "inject/fix/pacing.h"
#include "inject/fix/proofs.h"
#include "inject/fix/queue.h"
#include "inject/fix/settings.h"
#include "inject/fix/stats.h"
#include "inject/fix/transfers.h"
#include "inject/fix/visible_work.h"

/* After so long, a queue that another thread has filled counts as held up by a full stream. */
#define HELD_UP_NS (10 * MS)

/* All of these are under queue_lock. */
static struct pacing pacing;
static unsigned threads_seen;
static unsigned author;
static unsigned forgetting_calls; /* that are under way */
static uint64_t generation;       /* counts the calls that may have voided a proof */
static int64_t building_ns;       /* as much of the time for graphs as pacing has been spared */
static bool has_tried_thread;

/* What the program would have been told by a call that has returned success instead. */
static _Atomic CUresult untold_error;
static atomic_bool has_failed;

/* Above 0, the queue is empty, nothing is deferred, and work goes straight to the driver with no
 * lock taken. Each piece of work counts it down. */
static _Atomic int64_t dormant_calls;

static THREAD_LOCAL unsigned this_thread; /* from 1 */

static void lock(void)
{
    pthread_mutex_lock(&queue_lock);

    if (!this_thread) {
        this_thread = ++threads_seen;
        if (threads_seen > 1)
            explicit_waits_note_second_thread();
    }
}

static void unlock(void)
{
    pthread_mutex_unlock(&queue_lock);
}

/* A count that two threads race for may lose one. That costs less than a locked addition. */
static void count_roughly(uint64_t *counter)
{
    __atomic_store_n(counter, __atomic_load_n(counter, __ATOMIC_RELAXED) + 1, __ATOMIC_RELAXED);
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
static CUresult tell_error(const struct call *call, CUresult result)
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
    pacing_note_finished_wait(&pacing);
}

/* Needs the lock, and lets go of it meanwhile. Returns the time lost, less that for building
 * graphs, which has an allowance of its own. With a call, it may return early: see overtaking.h. */
static int64_t wait_for_queue(uint64_t position, const struct call *call, const struct role *role)
{
    if (queue_has_reached(position))
        return 0;

    bool is_foreign = call && author != this_thread;
    int64_t start_ns = unhooked_now_ns();
    unlock();
    if (!queue_wait(position, is_foreign ? HELD_UP_NS : NO_LIMIT) && !may_overtake(call, role))
        queue_wait(position, NO_LIMIT);
    pthread_mutex_lock(&queue_lock);

    int64_t lost_ns = unhooked_now_ns() - start_ns - (graphs_building_ns() - building_ns);
    building_ns = graphs_building_ns();
    return lost_ns > 0 ? lost_ns : 0;
}

/* Needs the lock, and lets go of it meanwhile. `call` and `role` may be NULL. */
static void settle(const struct call *call, const struct role *role)
{
    if (rule_is_on("drain"))
        pacing_end_run(&pacing, wait_for_queue(queue_end(), call, role));
    if (rule_is_on("finish"))
        finish_wait();

    /* A kernel's fault is sticky, so the driver tells it to the next call as it always would. */
    CUresult error = queue_error();
    if (error != CUDA_SUCCESS && !atomic_exchange(&has_failed, true) && !api_is_fault((int)error))
        note_error(error);
}

/* These two may be called by a thread that never uses CUDA, so they do not count it. */
void gate_finish_wait(void)
{
    pthread_mutex_lock(&queue_lock);
    if (explicit_wait_is_deferred) {
        pacing_end_run(&pacing, wait_for_queue(queue_marked_position(), NULL, NULL));
        finish_wait();
    }
    unlock();
}

static void settle_at_exit(void)
{
    pthread_mutex_lock(&queue_lock);
    settle(NULL, NULL);
    unlock();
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

/* Needs the lock. */
static bool is_open(void)
{
    const hazard_set closing = HAZARD(KEEP_EXITING) | HAZARD(KEEP_UNKNOWN_CALL);

    if (!pacing.is_on && !(is_eager() && has_tried_thread))
        return false;
    if (forgetting_calls || gpus_paused || has_foreign_fence())
        return false;
    return !has_failed && !queue_error() && !(facts_lasting() & closing) &&
           !facts_have_unseen_work();
}

static bool event_describe(const struct call *call, const struct role *role,
                           struct command *command)
{
    if (role->flags && (unsigned)call->word[role->flags] != 0)
        return false;

    command->kind = COMMAND_PLAIN;
    memcpy(command->word, call->word, sizeof command->word);
    return proof_get(PROOF_EVENT, call_arg(call, ARG_OBJECT)) == (uintptr_t)command->context;
}

/* Needs the lock. Stores the size of the command's data. */
static bool describe(const struct call *call, const struct role *role, struct command *command,
                     size_t *data_bytes)
{
    if (proof_get(PROOF_STREAM, (uintptr_t)command->stream) != (uintptr_t)command->context &&
        command->stream != CU_STREAM_LEGACY)
        return false;

    if (role->kind == ROLE_LAUNCH) {
        bool is_new = false;
        if (!launch_describe(call, command, &is_new))
            return false;
        if (is_new)
            explicit_waits_note_new_kernel();
        *data_bytes = launch_data_bytes(&command->launch);
        return true;
    }

    /* Another process may wait for an event as soon as it has been told that it is recorded. */
    if (facts_lasting() & HAZARD(KEEP_SHARED))
        return false;
    if (role->kind == ROLE_MEMSET)
        return memset_describe(call, role->width, command);
    if (role->kind != ROLE_COPY)
        return event_describe(call, role, command);

    if (!copy_describe(call, command))
        return false;
    if (command->kind == COMMAND_UPLOAD)
        *data_bytes = command->upload.bytes;
    return true;
}

/* Needs the lock, and may let go of it meanwhile. NULL if nothing may be queued now. */
static struct command *reserve(void)
{
    while (is_open() && (author == this_thread || queue_is_empty())) {
        struct command *command = queue_reserve();
        if (command)
            return command;
        pacing_charge(&pacing, wait_for_queue(queue_half_way(), NULL, NULL));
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
};

/* Needs the lock. */
static bool enqueue(const struct work *work)
{
    struct command *command = reserve();
    size_t data_bytes = 0;
    if (!command || !work->context || work->stream == CU_STREAM_PER_THREAD)
        return false;

    command->context = work->context;
    command->stream = work->stream;
    command->entry = work->call->function;
    if (!describe(work->call, work->role, command, &data_bytes) || !explicit_wait_admits(command))
        return false;

    bool waits = command->kind == COMMAND_UPLOAD && !work->call->api->async;
    if (waits && !(work->gpu && explicit_wait_may_defer(work->gpu, work->call, work->stream)))
        return false;

    bool is_event = work->role->kind == ROLE_RECORD || work->role->kind == ROLE_FOLLOW;
    author = this_thread;
    explicit_waits_note_work(work->context, work->stream);
    count_queued(command);
    pacing_note_queued(&pacing, is_event);
    queue_push(command, data_bytes, waits);

    if (waits) {
        explicit_wait_defer();
        pacing_note_deferred_wait(&pacing);
    }
    if (is_event)
        proof_set(PROOF_EVENT_USE, call_arg(work->call, ARG_OBJECT), queue_end() + 1);
    if (pacing_owes_rent(&pacing))
        pacing_pay_rent(&pacing, unhooked_now_ns());
    return true;
}

static void after_enqueueing(const struct work *work)
{
    if (work->role->kind == ROLE_LAUNCH)
        kernels_note_queued(work->call, work->stream);

    int64_t lost_ns = queue_start_work();
    if (lost_ns) {
        lock();
        pacing_charge(&pacing, lost_ns);
        unlock();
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

    if (work->role->kind == ROLE_LAUNCH)
        launch_learn(work->call, work->context);
    else if (work->role->kind == ROLE_RECORD && !work->role->flags)
        proof_set(PROOF_EVENT, call_arg(work->call, ARG_OBJECT), (uintptr_t)work->context);
}

/* It takes the loader's lock, so the caller must hold none of ours. */
static void start_trial(void)
{
    facts_check_libraries();
    fences_watch_exits(settle_at_exit);

    lock();
    bool is_first = !has_tried_thread;
    has_tried_thread = true;
    unlock();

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
    if (is_launch) {
        explicit_waits_note_new_kernel();
        count_roughly(&fix_stats()->queue.direct_launches);
    }

    /* What goes by meanwhile may be in any stream. */
    if (!pacing_is_learning(&pacing) && !is_eager() && queue_is_empty()) {
        explicit_waits_note_work(NULL, NULL);
        explicit_waits_note_new_kernel();
        dormant_calls = (int64_t)pacing_skip_pause(&pacing);
    }

    bool may_learn = !forgetting_calls;
    uint64_t generation_before = generation;
    unlock();

    int64_t start_ns = unhooked_now_ns();
    CUresult result = handle(work->call);
    int64_t took_ns = is_launch ? unhooked_now_ns() - start_ns : 0;

    lock();
    if (result == CUDA_SUCCESS && may_learn && generation == generation_before)
        learn(work);
    if (work->role->kind == ROLE_COPY && !work->call->api->async)
        explicit_waits_note_kept(false);
    bool starts_trial = dormant_calls <= 0 && pacing_note_direct(&pacing, took_ns);
    unlock();

    if (starts_trial)
        start_trial();
    return result;
}

static CUresult on_work(struct call *call, const struct role *role, handler *handle)
{
    struct work work = {
        .call = call,
        .role = role,
        .context = current_context(),
        .stream = launch_stream(call),
    };
    if (role->kind == ROLE_COPY && !call->api->async) {
        work.gpu = gpu_of(work.context);
        facts_check_libraries();
    }

    lock();
    if (!enqueue(&work))
        return make_directly(&work, handle);
    unlock();

    after_enqueueing(&work);
    return CUDA_SUCCESS;
}

static CUresult on_explicit_wait(struct call *call, const struct role *role, handler *handle)
{
    bool is_for_context = role->kind == ROLE_SYNC_CONTEXT;
    CUstream stream = is_for_context ? NULL : call_stream(call);
    struct gpu *gpu = settings.fixes_sync ? gpu_current() : NULL;
    facts_check_libraries();

    lock();
    if (gpu && is_open() && pacing.run_length > 0 && explicit_wait_may_defer(gpu, call, stream)) {
        queue_mark();
        explicit_wait_defer();
        pacing_note_deferred_wait(&pacing);
        fix_stats()->queue.deferred_waits++;
        unlock();
        return CUDA_SUCCESS;
    }

    /* Only the one thread's waits are ever deferred, so none can come between this and the call. */
    settle(call, role);
    explicit_waits_note_kept(is_for_context);
    count_roughly(&fix_stats()->queue.kept_waits);
    unlock();
    return handle(call);
}

static CUresult on_event_create(struct call *call, handler *handle)
{
    CUresult result = handle(call);
    if (result != CUDA_SUCCESS)
        return result;

    uintptr_t event = *(const uintptr_t *)call->word[0];
    lock();
    if (!forgetting_calls && !gpus_paused) {
        proof_set(PROOF_EVENT, event, (uintptr_t)current_context());
        proof_set(PROOF_EVENT_USE, event, 1);
    }
    unlock();
    return CUDA_SUCCESS;
}

/* Allocators query and destroy old events all the time. That concerns the queue only while a
 * command names the event. */
static CUresult on_event(struct call *call, const struct role *role, handler *handle)
{
    uintptr_t event = call->word[0];

    lock();
    uint64_t last_use = proof_get(PROOF_EVENT_USE, event);
    bool is_unused = last_use && (queue_has_reached(last_use - 1) || !rule_is_on("event"));
    if (!is_unused || explicit_wait_is_deferred)
        settle(NULL, NULL);

    if (role->kind == ROLE_EVENT_DESTROY) {
        proof_set(PROOF_EVENT, event, 0);
        proof_set(PROOF_EVENT_USE, event, 0);
    }
    unlock();
    return handle(call);
}

/* The first query may load the kernel, which waits for running ones; and those may be waiting for
 * one that is still queued. */
static CUresult on_kernel_query(struct call *call, const struct role *role, handler *handle)
{
    uintptr_t kernel = call->word[role->subject];
    uintptr_t context = (uintptr_t)current_context();

    lock();
    if (proof_get(PROOF_LOADED, kernel) != context) {
        settle(NULL, NULL);
        proof_set(PROOF_LOADED, kernel, context);
    }
    unlock();
    return handle(call);
}

/* Needs the lock. Nothing is queued or learned until end_forgetting(). */
static void begin_forgetting(void)
{
    forgetting_calls++;
    generation++;
    settle(NULL, NULL);
}

static CUresult end_forgetting(CUresult result)
{
    lock();
    forgetting_calls--;
    transfers_forget();
    unlock();
    return result;
}

/* Libraries set an attribute to the value that it has before every launch. */
static CUresult on_kernel_setting(struct call *call, const struct role *role, handler *handle)
{
    unsigned attribute = call->word[role->attribute];
    uint64_t value = (unsigned)call->word[role->attribute + 1] + UINT64_C(1);
    uint64_t setting =
        hash_word(hash_word(attribute, (uintptr_t)current_context()), call->word[role->subject]);

    lock();
    if (proof_get(PROOF_SETTING, setting) == value) {
        unlock();
        return handle(call);
    }

    begin_forgetting();
    if (rule_is_on("setting"))
        launches_note_attribute(attribute);
    proof_set(PROOF_SETTING, setting, value);
    unlock();
    return end_forgetting(handle(call));
}

static CUresult on_forgetting(struct call *call, const struct role *role, handler *handle)
{
    lock();
    begin_forgetting();
    explicit_waits_note_work(NULL, NULL);

    if (role->kind == ROLE_STREAM_DESTROY) {
        proof_set(PROOF_STREAM, call->word[0], 0);
    } else {
        proofs_forget();
        launches_forget();
        explicit_waits_forget();
        queue_forget_graphs();
    }
    unlock();
    return end_forgetting(handle(call));
}

static CUresult on_other(struct call *call, const struct role *role, handler *handle)
{
    lock();
    settle(call, role);
    if (role->kind == ROLE_OTHER)
        explicit_waits_note_work(NULL, NULL);
    unlock();

    CUresult result = handle(call);
    if (role->kind != ROLE_OTHER)
        return result;

    facts_check_libraries();
    lock();
    transfers_forget();
    unlock();
    return result;
}

static CUresult dispatch_by_role(struct call *call, const struct role *role, handler *handle)
{
    switch (role->kind) {
    case ROLE_LAUNCH:
    case ROLE_MEMSET:
    case ROLE_COPY:
    case ROLE_RECORD:
    case ROLE_FOLLOW:
        return on_work(call, role, handle);
    case ROLE_SYNC_CONTEXT:
    case ROLE_SYNC_STREAM:
        return on_explicit_wait(call, role, handle);
    case ROLE_EVENT_CREATE:
        return on_event_create(call, handle);
    case ROLE_EVENT_QUERY:
    case ROLE_EVENT_DESTROY:
        return on_event(call, role, handle);
    case ROLE_KERNEL_QUERY:
        return on_kernel_query(call, role, handle);
    case ROLE_KERNEL_SETTING:
        return on_kernel_setting(call, role, handle);
    case ROLE_FORGETS:
    case ROLE_STREAM_DESTROY:
        return on_forgetting(call, role, handle);
    default:
        return on_other(call, role, handle);
    }
}

/* A tool must see each launch on the thread and with the stack that made it. The driver reads both
 * variables as it starts, so a program may have set them itself. */
static bool must_stay_aside(void)
{
    static _Atomic enum aside_reason reason;
    static atomic_bool is_decided;

    if (!is_decided) {
        const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
        if (getenv("CUDA_INJECTION64_PATH"))
            reason = ASIDE_RECORDING;
        else if (blocking && strcmp(blocking, "0") != 0)
            reason = ASIDE_BLOCKING;

        if (reason != ASIDE_NONE)
            fix_stats()->queue.aside_for = reason;
        is_decided = true;
    }
    return reason != ASIDE_NONE;
}

/* Calls that may void a proof take the lock even then. */
static bool passes_while_dormant(const struct role *role)
{
    if (dormant_calls <= 0 || !this_thread)
        return false;

    switch (role->kind) {
    case ROLE_LAUNCH:
        count_roughly(&fix_stats()->queue.direct_launches);
        dormant_calls--;
        return true;
    case ROLE_MEMSET:
    case ROLE_COPY:
    case ROLE_RECORD:
    case ROLE_FOLLOW:
        dormant_calls--;
        return true;
    case ROLE_SYNC_CONTEXT:
    case ROLE_SYNC_STREAM:
        count_roughly(&fix_stats()->queue.kept_waits);
        return true;
    case ROLE_OBSERVES:
    case ROLE_EVENT_QUERY:
        return true;
    default:
        return false;
    }
}

CUresult gate_call(struct call *call, const struct role *role, handler *handle)
{
    if (role->kind == ROLE_UNRELATED || !(settings.fixes_launch || settings.fixes_sync) ||
        must_stay_aside())
        return handle(call);

    if (passes_while_dormant(role))
        return tell_error(call, handle(call));
    return tell_error(call, dispatch_by_role(call, role, handle));
}
