/* Names the cause of each call that waits for the GPU, or could. The model has already said how
 * long it waited, and by which mechanism. */
#include <stdlib.h>

#include "diagnose/diagnosis.h"
#include "remedy/ledger.h"

#define AT_ONCE_NS (200 * US)
enum { READBACK_BYTES = 4096, MOST_CALLS_BETWEEN = 16 };
/* Below this, staging a pageable copy costs about as much as the call itself. */
enum { STAGING_TELLS_BYTES = 1 << 18 };

static bool is_download(const struct diagnosis *d, uint32_t index)
{
    return kind_at(d, index) == API_COPY && call_at(d, index)->direction == COPY_D2H;
}

/* The explicit wait that follows an Async copy at once, further downloads aside, or NONE. */
static uint32_t wait_at_once(const struct diagnosis *d, uint32_t index)
{
    for (int between = 0; between < MOST_CALLS_BETWEEN; between++) {
        uint32_t next = d->m->next_call[index];
        if (next == NONE || next >= d->fault ||
            call_at(d, next)->start_ns - call_at(d, index)->end_ns > AT_ONCE_NS)
            return NONE;
        enum api_kind kind = kind_at(d, next);
        if (api_is_explicit_wait(kind))
            return next;
        if (kind != API_TRIVIAL && kind != API_EVENT_RECORD && !is_download(d, next))
            return NONE;
        index = next;
    }
    return NONE;
}

static bool is_one_statement(const struct diagnosis *d, uint32_t a, uint32_t b)
{
    const struct site *site = site_of(&d->sites, call_at(d, a)->stack);
    return site->key && site->library && site->key == site_of(&d->sites, call_at(d, b)->stack)->key;
}

/* An Async copy and a wait can add up to a blocking one. *partner is then that wait. */
static enum cause cause_of_copy(const struct diagnosis *d, uint32_t index, uint32_t *partner)
{
    const struct call *call = call_at(d, index);
    bool blocks = call_step(d->m, index)->hold == HOLD_BY_RULE,
         is_async = call_api(d->t, call)->async;
    bool is_small_download = is_download(d, index) && call_bytes(d->t, call) <= READBACK_BYTES;
    uint32_t wait = is_async && d->m->work_of[index] != NONE ? wait_at_once(d, index) : NONE;
    if (wait != NONE && (is_small_download || blocks ||
                         (call->direction != COPY_D2D && is_one_statement(d, index, wait))))
        *partner = wait;
    if (*partner != NONE || (blocks && !is_async))
        return is_small_download ? CAUSE_READBACK : CAUSE_BLOCKING_COPY;
    if (blocks && d->t->was_fixed && call->direction == COPY_H2D &&
        call_bytes(d->t, call) <= FIX_UPLOAD_BYTES)
        return CAUSE_UNEXPLAINED; /* see describe_unexplained() */
    if (call->memory == MEMORY_PAGEABLE && is_async &&
        (blocks || call_bytes(d->t, call) >= STAGING_TELLS_BYTES))
        return CAUSE_PAGEABLE_COPY;
    return blocks ? CAUSE_BLOCKING_COPY : CAUSE_COUNT;
}

static enum cause cause_of(const struct diagnosis *d, uint32_t index, uint32_t *partner)
{
    static const enum cause by_hold[] = {[HOLD_BLOCKING_LAUNCH] = CAUSE_LAUNCH_BLOCKING,
                                         [HOLD_QUEUE] = CAUSE_QUEUE_FULL,
                                         [HOLD_LOAD] = CAUSE_MODULE_LOAD,
                                         [HOLD_RECONFIGURE] = CAUSE_RECONFIGURE,
                                         [HOLD_UNEXPLAINED] = CAUSE_UNEXPLAINED};
    const struct call *call = call_at(d, index);
    enum hold hold = call_step(d->m, index)->hold;
    enum api_kind kind = kind_at(d, index);
    *partner = NONE;
    if (hold > HOLD_BY_RULE)
        return hold == HOLD_BLOCKING_LAUNCH && d->t->pinpointed ? CAUSE_COUNT : by_hold[hold];
    if (kind == API_COPY && !call->result && !(call->flags & (CALL_CAPTURED | CALL_UNSEEN)))
        return cause_of_copy(d, index, partner);
    if (hold == HOLD_NONE || kind == API_TEARDOWN)
        return CAUSE_COUNT;
    if (kind == API_FREE || kind == API_MEMSET)
        return kind == API_FREE ? CAUSE_FREE : CAUSE_BLOCKING_COPY;
    return d->needs[index] || call->flags & CALL_POLLED ? CAUSE_SYNC : CAUSE_NEEDLESS_SYNC;
}

enum cause cause_of_wait(const struct diagnosis *d, uint32_t call)
{
    uint32_t partner;
    return cause_of(d, call, &partner);
}

/* Whether a free is all that keeps the host from memory or output that is not ready yet. */
static bool free_is_relied_on(const struct diagnosis *d, uint32_t index)
{
    if (d->needs[index] != NEED_DOWNLOAD && d->needs[index] != NEED_HOST_FUNCTION)
        return d->needs[index] == NEED_LAST;
    for (int between = 0; between < MOST_CALLS_BETWEEN && (index = d->m->next_call[index]) != NONE;
         between++)
        if (api_is_explicit_wait(kind_at(d, index)) || d->m->work_of[index] != NONE)
            return !api_is_explicit_wait(kind_at(d, index));
    return true;
}

static enum remedy remedy_for(const struct diagnosis *d, enum cause cause, uint32_t index,
                              uint32_t partner)
{
    bool is_last = d->needs[partner == NONE ? index : partner] == NEED_LAST;
    switch (cause) {
    case CAUSE_FREE:
        return free_is_relied_on(d, index) ? REMEDY_NONE : REMEDY_GONE;
    case CAUSE_NEEDLESS_SYNC:
        return REMEDY_GONE;
    case CAUSE_READBACK:
    case CAUSE_BLOCKING_COPY:
    case CAUSE_PAGEABLE_COPY:
        return is_last ? REMEDY_NONE : REMEDY_ASYNC;
    case CAUSE_SYNC:
    case CAUSE_UNEXPLAINED:
        return REMEDY_NONE;
    default:
        return REMEDY_NO_WAIT;
    }
}

/* Not where --fix was on already. */
static void suggest_fix(const struct diagnosis *d, const char *list, struct finding *f)
{
    char *program = program_words(d->t);
    if (d->t->own_format && !d->t->was_fixed && f->severity != SEVERITY_NOTE)
        set_text(&f->command, "whywait --fix%s %s", list, program);
    free(program);
}

static void describe_free(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    set_text(&f->message, "%s waits for all work on the GPU", f->api);
    if (call_at(d, g->worst.call)->memory == MEMORY_PINNED)
        set_text(&f->fix, "pin the buffer once and keep it, or release it when the GPU is idle");
    f->is_inferred = g->worst.reason == NEED_SHARED_MEMORY;
    if (f->is_inferred)
        add_detail(f, "the program holds managed or mapped memory: if the host reads that next, it "
                      "relies on this wait, and needs an explicit one in its place");
    if (g->remedy == REMEDY_NONE) {
        add_detail(f, "the program relies on this hidden wait: %s",
                   g->worst.reason == NEED_LAST
                       ? "nothing else waits before it ends"
                       : "nothing else guards what the GPU writes to host memory");
        set_text(&f->fix, "put an explicit wait there before you move or remove the call");
    } else if (call_at(d, g->worst.call)->memory != MEMORY_MANAGED) {
        suggest_fix(d, "", f);
    }
}

static void describe_copy(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct call *call = call_at(d, g->worst.call);
    struct quantity bytes = size(call_bytes(d->t, call));
    const char *with_wait = g->worst.other == NONE ? "" : ", with the wait right after it,";
    if (f->cause == CAUSE_READBACK)
        set_text(&f->message, "%s of %s to the host%s waits for all work before it", f->api,
                 bytes.text, with_wait);
    else if (f->cause == CAUSE_PAGEABLE_COPY)
        set_text(&f->message, "%s of %s blocks, because its host memory is pageable", f->api,
                 bytes.text);
    else
        set_text(&f->message, "%s%s waits for the work before it", f->api, with_wait);
    f->is_upper_bound = f->cause != CAUSE_PAGEABLE_COPY && call->direction != COPY_H2D;
    if (call->direction == COPY_H2D && call->memory == MEMORY_PAGEABLE &&
        call_bytes(d->t, call) <= FIX_UPLOAD_BYTES && !call_api(d->t, call)->async)
        suggest_fix(d, "", f);
    if (call->direction == COPY_H2H)
        set_text(&f->fix, "use memcpy: a copy between host buffers waits in either form");
    if (g->remedy == REMEDY_NONE)
        set_text(&f->fix, "nothing, if this fetches the result; else %s", causes[CAUSE_SYNC].fix);
}

static void describe_sync(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    static const char *const needs[] = {
        [NEED_NONE] = "",
        [NEED_DOWNLOAD] = "it guards a copy to the host",
        [NEED_UPLOAD] = "it guards the source of a pinned upload",
        [NEED_SHARED_MEMORY] = "it may guard managed or mapped memory",
        [NEED_HOST_FUNCTION] = "it waits for a host function",
        [NEED_PRINTF] = "it flushes a kernel's printf",
        [NEED_ORDER] = "it orders one stream after another",
        [NEED_TIMER] = "a timer is read after it",
        [NEED_LAST] = "it is the last wait for the results",
        [NEED_UNKNOWN] = "the trace does not show what it protects",
    };
    if (call_at(d, g->worst.call)->flags & CALL_POLLED)
        set_text(&f->message, "a loop polls %s until the GPU is done", f->api);
    else
        set_text(&f->message, "%s waits, and should stay: %s", f->api, needs[g->worst.reason]);
    if (g->worst.reason == NEED_ORDER)
        set_text(&f->fix,
                 "order the streams on the GPU, with cudaEventRecord and cudaStreamWaitEvent");
}

static void describe_needless_sync(const struct diagnosis *d, const struct group *g,
                                   struct finding *f)
{
    (void)g;
    set_text(&f->message, "%s protects nothing", f->api);
    f->is_inferred = !(d->t->evidence & SHOWS_CLOCKS) || d->t->uses_mpi;
    if (!(d->t->evidence & SHOWS_CLOCKS))
        add_detail(f, "inferred: the trace would not show a timer after it, or a kernel's printf");
    if (d->m->free_threads)
        add_detail(f, "keep it if another thread is told to use the results after it");
    if (d->t->uses_mpi)
        add_detail(f, "inferred: keep it if device memory is handed to MPI after it");
}

static void describe_launch_blocking(const struct diagnosis *d, const struct group *g,
                                     struct finding *f)
{
    (void)g;
    const char *setting = trace_setting(d->t, "CUDA_LAUNCH_BLOCKING");
    f->is_inferred = !setting;
    set_text(&f->message, "each launch waits for its own kernel%s%s",
             setting ? ", because CUDA_LAUNCH_BLOCKING=" : "", setting ? setting : "");
    if (setting)
        suggest_fix(d, "=env", f);
    else
        add_detail(
            f,
            "inferred from the timeline: CUDA_LAUNCH_BLOCKING, a debugger or a profiler does that");
}

static void describe_queue_full(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    set_text(&f->message, "%s waits for room in the launch queue", f->api);
    f->is_upper_bound = true;
    f->is_inferred = !(call_at(d, g->worst.call)->flags & CALL_QUEUE_FULL);
    add_detail(f, "%s; a stream holds about %s operations",
               f->is_inferred ? "inferred from how much was pending"
                              : "the driver said that it was full",
               grouped((uint64_t)d->m->profile.queue_depth).text);
}

static void describe_load(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct call *call = call_at(d, g->worst.call);
    set_text(&f->message, "%s waits for all work on the GPU, to load code", f->api);
    f->is_inferred = !(call->flags & CALL_LOADED) && call_kind(d->t, call) != API_LOAD;
    if (f->is_inferred)
        add_detail(f, "inferred: it is the kernel's first launch");
}

static void describe_reconfigure(const struct diagnosis *d, const struct group *g,
                                 struct finding *f)
{
    const struct call *call = call_at(d, g->worst.call);
    if (call->kernel == NONE) {
        set_text(&f->message, "%s waits for all work on the GPU, to change a setting", f->api);
        return;
    }
    set_text(&f->message,
             "the launch of %s() waits for all work on the GPU, to get more local memory",
             f->kernel);
    add_detail(f, "the memory set aside for all threads' stacks grew to %s",
               size(d->t->kernels.at[call->kernel].local_total_bytes).text);
}

static void describe_unexplained(const struct diagnosis *d, const struct group *g,
                                 struct finding *f)
{
    set_text(&f->message, "%s ended with the GPU's work, and no rule says why", f->api);
    f->is_inferred = true;
    if (d->t->was_fixed)
        add_detail(f,
                   "recording under --fix now and then holds a call until the GPU has caught up; "
                   "--no-record does not");
    if (d->m->free_threads && g->count)
        add_detail(f, "another thread's call may have held a lock in the driver");
}

static describer *const describers[CAUSE_COUNT] = {
    [CAUSE_FREE] = describe_free,
    [CAUSE_READBACK] = describe_copy,
    [CAUSE_BLOCKING_COPY] = describe_copy,
    [CAUSE_PAGEABLE_COPY] = describe_copy,
    [CAUSE_NEEDLESS_SYNC] = describe_needless_sync,
    [CAUSE_SYNC] = describe_sync,
    [CAUSE_LAUNCH_BLOCKING] = describe_launch_blocking,
    [CAUSE_QUEUE_FULL] = describe_queue_full,
    [CAUSE_MODULE_LOAD] = describe_load,
    [CAUSE_RECONFIGURE] = describe_reconfigure,
    [CAUSE_UNEXPLAINED] = describe_unexplained,
};

/* A pageable copy's own transfer holds the host too, and an explicit wait does nothing but wait. */
static int64_t lost_ns(const struct diagnosis *d, enum cause cause, uint32_t index)
{
    int64_t whole_ns = call_ns(call_at(d, index));
    bool is_all_wait =
        cause == CAUSE_PAGEABLE_COPY || (cause == CAUSE_SYNC && d->needs[index] == NEED_UNKNOWN);
    return is_all_wait ? whole_ns : call_step(d->m, index)->blocked_ns;
}

/* A script is often so slow that the GPU is idle, and hides its waits in innocent lines; so they
 * are listed even then. Frees that take no time are left to `slow-alloc`. */
static bool counts_when_idle(const struct diagnosis *d, enum cause cause, uint32_t index,
                             uint32_t partner)
{
    uint32_t user = site_of(&d->sites, call_at(d, index)->stack)->user;
    bool is_script = d->t->frames.at[user].kind == FRAME_PYTHON || is_autograd_call(d, index);
    return (partner != NONE || call_step(d->m, index)->hold == HOLD_BY_RULE) &&
           ((is_script && cause != CAUSE_FREE) || d->options->every_wait);
}

void diagnose_waits(struct diagnosis *d)
{
    for (uint32_t i = 0, partner; i < d->fault; i++) {
        if (d->group_of[i] != NONE || call_at(d, i)->flags & CALL_UNFINISHED)
            continue;
        enum cause cause = cause_of(d, i, &partner);
        if (cause == CAUSE_COUNT)
            continue;
        enum remedy remedy = remedy_for(d, cause, i, partner);
        bool is_certain = counts_when_idle(d, cause, i, partner);
        /* Of several downloads before one wait, the first is charged with it. */
        if (partner != NONE && d->group_of[partner] != NONE)
            partner = NONE;
        int64_t ns =
            lost_ns(d, cause, i) + (partner == NONE ? 0 : call_step(d->m, partner)->blocked_ns);
        uint32_t group = sight(d, (struct sighting){cause, describers[cause], i, .ns = ns,
                                                    .remedy = remedy, .is_certain = is_certain,
                                                    .reason = d->needs[i], .other = partner});
        if (group != NONE)
            sight_also(d, group, i, remedy);
        if (group != NONE && partner != NONE)
            sight_also(d, group, partner, remedy);
    }
    for (const struct lockout *l = d->t->lockouts.at;
         l && l < d->t->lockouts.at + d->t->lockouts.count; l++)
        if (d->group_of[l->holder] != NONE)
            d->groups.at[d->group_of[l->holder]].locked_out_ns +=
                call_at(d, l->call)->start_ns - l->since_ns;
}
