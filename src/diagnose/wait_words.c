/* Words the findings of waits.c. */
#include <stdlib.h>

#include "api/hazards.h"
#include "diagnose/diagnosis.h"
#include "wire/trace_format.h"

static bool holds_host_visible_memory(const struct diagnosis *d, uint32_t index)
{
    int64_t held = 0;
    for (uint32_t i = 0; i < index; i++) {
        const struct call *call = call_at(d, i);
        if (!call->result && (call->memory == MEMORY_PINNED || call->memory == MEMORY_MANAGED))
            held += (kind_at(d, i) == API_ALLOC) - (kind_at(d, i) == API_FREE);
    }
    return held > 0;
}

static bool may_suggest_fix(const struct diagnosis *d, const struct finding *f)
{
    return d->t->own_format && !d->t->was_fixed && f->severity != SEVERITY_NOTE;
}

static void suggest_fix(const struct diagnosis *d, const char *options, struct finding *f)
{
    char *program = program_words(d->t);
    set_text(&f->words.command, "whywait --fix%s %s", options, program);
    free(program);
}

/* Beside such memory or MPI, --fix keeps a wait unless the user vouches for its line. */
static void suggest_removal(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    uint32_t user = site_of(&d->sites, g->worst.stack)->user;
    if (!may_suggest_fix(d, f))
        return;
    if (!d->t->uses_mpi && !holds_host_visible_memory(d, g->worst.call)) {
        suggest_fix(d, "", f);
    } else if (f->site.line && d->t->frames.at[user].kind == FRAME_NATIVE &&
               g->worst.reason != NEED_SHARED_MEMORY) {
        char *site = vouch_text(&f->site), *options = xasprintf(" --vouch %s", site);
        add_detail(f, "--fix keeps this wait beside %s, unless you vouch that nothing relies on it",
                   d->t->uses_mpi ? "MPI or NCCL" : "pinned memory");
        suggest_fix(d, options, f);
        free(options);
        free(site);
    }
}

static void describe_free(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    set_text(&f->words.message, "%s waits for all work on the GPU", f->api);
    if (call_at(d, g->worst.call)->memory == MEMORY_PINNED)
        set_text(&f->words.fix,
                 "pin the buffer once and keep it, or release it when the GPU is idle");
    f->is_inferred = g->worst.reason == NEED_SHARED_MEMORY;
    if (f->is_inferred)
        add_detail(f, "the program holds managed or mapped memory: if the host reads that next, it "
                      "relies on this wait, and needs an explicit one in its place");
    if (g->edit == EDIT_NONE) {
        add_detail(f, "the program relies on this hidden wait: %s",
                   g->worst.reason == NEED_LAST
                       ? "nothing else waits before it ends"
                       : "nothing else guards what the GPU writes to host memory");
        set_text(&f->words.fix, "put an explicit wait there before you move or remove the call");
    } else if (call_at(d, g->worst.call)->memory != MEMORY_MANAGED) {
        suggest_removal(d, g, f);
    }
}

/* A large copy holds the host far longer for itself than for the work before it. */
static void describe_transfer(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    bool is_pageable = call_at(d, g->worst.call)->memory == MEMORY_PAGEABLE;
    f->count = g->sightings;
    set_text(&f->words.message, "%s holds the host for the whole transfer%s", f->api,
             is_pageable ? ", which pageable memory makes slow" : "");
    set_text(&f->words.evidence, "%s call%s, %s copying %s at %.1f GB/s", grouped(f->count).text,
             plural(f->count), duration(g->transfer_ns).text, size(g->bytes).text,
             (double)g->bytes / (double)g->transfer_ns);
    if (g->blocked_ns >= MS)
        append(&f->words.evidence, ", after %s waiting for earlier work",
               duration(g->blocked_ns).text);
}

static bool is_mostly_transfer(const struct group *g)
{
    enum { LARGE_BYTES = 1 << 20 };
    return g->transfer_ns > max64(MS, g->blocked_ns) && g->bytes / g->sightings >= LARGE_BYTES;
}

static void describe_copy(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct call *call = call_at(d, g->worst.call);
    struct quantity bytes = size(call_bytes(d->t, call));
    const char *with_wait = g->worst.other == NONE ? "" : ", with the wait right after it,";
    if (f->cause == CAUSE_READBACK)
        set_text(&f->words.message, "%s of %s to the host%s waits for all work before it", f->api,
                 bytes.text, with_wait);
    else if (f->cause == CAUSE_PAGEABLE_COPY)
        set_text(&f->words.message, "%s of %s blocks, because its host memory is pageable", f->api,
                 bytes.text);
    else if (is_mostly_transfer(g))
        describe_transfer(d, g, f);
    else
        set_text(&f->words.message, "%s%s waits for the work before it", f->api, with_wait);
    f->is_upper_bound = f->cause != CAUSE_PAGEABLE_COPY && call->direction != COPY_H2D;
    if (call->direction == COPY_H2D && call->memory == MEMORY_PAGEABLE &&
        call_bytes(d->t, call) <= FIX_UPLOAD_BYTES && !call_api(d->t, call)->async)
        suggest_removal(d, g, f);
    if (call->direction == COPY_H2H)
        set_text(&f->words.fix, "use memcpy: a copy between host buffers waits in either form");
    if (g->edit == EDIT_NONE)
        set_text(&f->words.fix, "nothing, if this fetches the result; else %s",
                 causes[CAUSE_SYNC].fix);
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
        set_text(&f->words.message, "a loop polls %s until the GPU is done", f->api);
    else
        set_text(&f->words.message, "%s waits, and should stay: %s", f->api,
                 needs[g->worst.reason]);
    if (!g->blocked_ns)
        set_text(&f->words.fix, "nothing: it cost no time");
    else if (g->worst.reason == NEED_ORDER)
        set_text(&f->words.fix,
                 "order the streams on the GPU, with cudaEventRecord and cudaStreamWaitEvent");
}

static void describe_needless_sync(const struct diagnosis *d, const struct group *g,
                                   struct finding *f)
{
    (void)g;
    set_text(&f->words.message, "%s protects nothing", f->api);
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
    set_text(&f->words.message, "each launch waits for its own kernel%s%s",
             setting ? ", because CUDA_LAUNCH_BLOCKING=" : "", setting ? setting : "");
    if (setting && may_suggest_fix(d, f))
        suggest_fix(d, "=env", f);
    if (!setting)
        add_detail(
            f,
            "inferred from the timeline: CUDA_LAUNCH_BLOCKING, a debugger or a profiler does that");
}

static void describe_queue_full(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    set_text(&f->words.message, "%s waits for room in the launch queue", f->api);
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
    set_text(&f->words.message, "%s waits for all work on the GPU, to %s code", f->api,
             ends_with(f->api, "Unload") ? "unload" : "load");
    f->is_inferred = !(call->flags & CALL_LOADED) && call_kind(d->t, call) != API_LOAD;
    if (f->is_inferred)
        add_detail(f, "inferred: it is the kernel's first launch");
}

static void describe_reconfigure(const struct diagnosis *d, const struct group *g,
                                 struct finding *f)
{
    const struct call *call = call_at(d, g->worst.call);
    if (call->kernel == NONE) {
        set_text(&f->words.message, "%s waits for all work on the GPU, to change a setting",
                 f->api);
        return;
    }
    set_text(&f->words.message,
             "the launch of %s() waits for all work on the GPU, to get more local memory",
             f->kernel);
    add_detail(f, "the memory set aside for all threads' stacks grew to %s",
               size(d->t->kernels.at[call->kernel].local_total_bytes).text);
}

static void describe_unexplained(const struct diagnosis *d, const struct group *g,
                                 struct finding *f)
{
    set_text(&f->words.message, "%s ended with the GPU's work, and no rule says why", f->api);
    f->is_inferred = true;
    if (d->t->was_fixed)
        add_detail(f,
                   "recording under --fix now and then holds a call until the GPU has caught up; "
                   "--no-record does not");
    if (d->m->free_threads && g->count)
        add_detail(f, "another thread's call may have held a lock in the driver");
}

void describe_wait(const struct diagnosis *d, const struct group *g, struct finding *f)
{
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
    describers[f->cause](d, g, f);
}
