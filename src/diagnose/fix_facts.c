/* Follows the program's calls by their safety classes, as the handlers of --fix do. Where the
 * recording leaves a doubt, a hazard is taken to hold.
 *
 * One hazard does not show in a recording: a kernel whose code --fix cannot read, or in which it
 * cannot rule out printing. */
#include "diagnose/fix_facts.h"

#include <stdlib.h>

#include "api/reach.h"

struct follower {
    const struct trace *t;
    const struct account *account;
    const struct call *subject; /* the call that the facts are for */
    struct wait_facts facts;

    bool *context_is_alive; /* by context */
    uint32_t live_contexts;
    uint32_t open_captures;
    enum keep_reason reason_of_graphs;

    /* Work in the subject's context that the host can see, and has not waited for. */
    enum keep_reason visible_reason;
    uint32_t visible_stream; /* the one that holds all of it, or NONE */

    /* Work may have an address of the host's memory; a copy that uses such memory is pending. */
    bool is_exposed, has_host_copy;
    uint32_t host_copy_stream; /* like visible_stream */
};

static void note_context(struct follower *f, uint16_t context)
{
    if (f->context_is_alive[context])
        return;

    /* Contexts on one device share its pools and mappings. */
    const struct context *contexts = f->t->contexts.at;
    for (uint32_t other = 0; other < f->t->contexts.count; other++)
        if (f->context_is_alive[other] && contexts[other].device == contexts[context].device)
            f->facts.hazards |= HAZARD(KEEP_PEERS);

    f->context_is_alive[context] = true;
    f->live_contexts++;
}

/* The recording does not say which context ended, so that is sure only if there was one. */
static void note_teardown(struct follower *f)
{
    if (f->live_contexts != 1)
        return;

    for (uint32_t context = 0; context < f->t->contexts.count; context++)
        f->context_is_alive[context] = false;
    f->live_contexts = 0;
    f->facts.pinned_blocks = 0;
    f->facts.managed_blocks = 0;
    f->visible_reason = KEEP_NONE;
    f->has_host_copy = false;
}

static void count_block(struct follower *f, const struct call *call, int change)
{
    if (call->memory == MEMORY_PINNED)
        f->facts.pinned_blocks += change;
    else if (call->memory == MEMORY_MANAGED)
        f->facts.managed_blocks += change;
}

static void note_allocation(struct follower *f, const struct call *call)
{
    count_block(f, call, 1);

    /* The last allocation at that address is the block that the subject frees. */
    bool subject_frees = call_kind(f->t, f->subject) == API_FREE;
    if (subject_frees && call_object(f->t, call) == call_object(f->t, f->subject))
        f->facts.in_other_context = call->context != f->subject->context;
}

/* `stream` is NONE if only a wait for the whole context will end the work. */
static void note_visible(struct follower *f, const struct call *call, uint32_t stream,
                         enum keep_reason reason)
{
    if (call->flags & CALL_CAPTURED) {
        f->reason_of_graphs = reason;
        return;
    }
    if (call->context != f->subject->context)
        return;

    bool is_only_stream = f->visible_reason == KEEP_NONE || f->visible_stream == stream;
    bool is_per_thread = stream != NONE && f->t->streams.at[stream].kind == STREAM_PER_THREAD;
    f->visible_stream = is_only_stream && !is_per_thread ? stream : NONE;
    f->visible_reason = reason;
}

static void note_context_wait(struct follower *f, const struct call *call)
{
    if (call->context != f->subject->context)
        return;

    f->visible_reason = KEEP_NONE;
    f->has_host_copy = false;
}

static void note_stream_wait(struct follower *f, const struct call *call)
{
    if (call->stream != NONE && call->stream == f->visible_stream)
        f->visible_reason = KEEP_NONE;
    if (call->stream != NONE && call->stream == f->host_copy_stream)
        f->has_host_copy = false;
}

static bool uses_host_memory_later(const struct follower *f, const struct call *call)
{
    const struct api *api = call_api(f->t, call);
    enum memory memory = call->memory;

    if (api->kind != API_COPY && api->kind != API_MEMSET)
        return false;
    if (f->account->reach[call - f->t->calls.at] == REACH_HOST && memory != MEMORY_PINNED)
        memory = MEMORY_MANAGED;
    return transfer_outlives_call(api, memory, f->facts.reaches_pageable);
}

static void follow_exposure(struct follower *f, const struct call *call, const struct api *api)
{
    bool has_host_memory =
        f->facts.pinned_blocks > 0 || f->facts.managed_blocks > 0 || f->facts.reaches_pageable;
    if (!has_host_memory) {
        f->is_exposed = false;
        return;
    }

    bool may_upload = api->safety == SAFETY_GRAPH_LAUNCH && f->reason_of_graphs != KEEP_NONE;
    f->is_exposed = f->is_exposed || may_upload || api->safety == SAFETY_REGISTER ||
                    call_hides_addresses(api) ||
                    map_get(&f->account->exposing, (uint64_t)(call - f->t->calls.at)) != NONE;

    if (uses_host_memory_later(f, call)) {
        bool is_only_stream = !f->has_host_copy || f->host_copy_stream == call->stream;
        bool is_per_thread =
            call->stream != NONE && f->t->streams.at[call->stream].kind == STREAM_PER_THREAD;

        f->host_copy_stream = is_only_stream && !is_per_thread ? call->stream : NONE;
        f->has_host_copy = true;
    }
}

static void follow_memory(struct follower *f, const struct call *call, enum api_safety safety)
{
    switch (safety) {
    case SAFETY_ALLOC:
    case SAFETY_REGISTER:
        note_allocation(f, call);
        break;
    case SAFETY_FREE:
    case SAFETY_UNREGISTER:
        if (!(call->flags & CALL_POOLED))
            count_block(f, call, -1);
        break;
    case SAFETY_PLACEMENT:
        f->facts.hazards |= HAZARD(hazard_of_memory(call->memory));
        break;
    case SAFETY_SET_ACCESS:
        f->facts.has_mappings = true;
        break;
    case SAFETY_CONTEXT_DESTROY:
    case SAFETY_PRIMARY_RESET:
        note_teardown(f);
        break;
    default:
        break;
    }
}

static void follow_graphs(struct follower *f, const struct call *call, enum api_safety safety)
{
    switch (safety) {
    case SAFETY_CAPTURE_BEGIN:
        f->open_captures++;
        break;
    case SAFETY_CAPTURE_END:
        if (f->open_captures)
            f->open_captures--;
        break;
    case SAFETY_GRAPH_EDIT:
        f->reason_of_graphs = KEEP_UNREAD_CODE;
        break;
    case SAFETY_HOST_COPY:
    case SAFETY_ASYNC_UPLOAD:
        if (f->open_captures)
            f->reason_of_graphs = KEEP_HOST_WORK;
        break;
    case SAFETY_GRAPH_LAUNCH:
        if (f->reason_of_graphs != KEEP_NONE)
            note_visible(f, call, call->stream, f->reason_of_graphs);
        break;
    default:
        break;
    }
}

static void follow_visible_work(struct follower *f, const struct call *call, enum api_safety safety)
{
    switch (safety) {
    case SAFETY_LAUNCH:
        if (call->kernel != NONE && f->t->kernels.at[call->kernel].prints)
            note_visible(f, call, call->stream, KEEP_PRINTS);
        break;
    case SAFETY_HOST_WORK:
        note_visible(f, call, call->stream, KEEP_HOST_WORK);
        break;
    case SAFETY_BATCH_COPY:
        note_visible(f, call, NONE, KEEP_HOST_WORK);
        break;
    case SAFETY_SYNC_CONTEXT:
        if (f->live_contexts <= 1)
            note_context_wait(f, call);
        break;
    case SAFETY_FREE: /* beside visible work, it keeps its wait */
        if (!(call->flags & CALL_POOLED) && call->memory != MEMORY_MANAGED)
            note_context_wait(f, call);
        break;
    case SAFETY_SYNC_STREAM:
    case SAFETY_UPLOAD:
    case SAFETY_DOWNLOAD:
        note_stream_wait(f, call);
        break;
    default:
        break;
    }
}

static void follow(struct follower *f, const struct call *call)
{
    const struct api *api = call_api(f->t, call);
    if (call->flags & CALL_UNSEEN)
        return;

    /* --fix raises a lasting hazard before it knows whether the call succeeds. */
    f->facts.hazards |= HAZARD(hazard_of_call(api));
    if (call->result)
        return;

    if (api_enqueues(api->kind) || api->kind == API_ALLOC)
        note_context(f, call->context);
    follow_memory(f, call, api->safety);
    follow_graphs(f, call, api->safety);
    follow_visible_work(f, call, api->safety);
    follow_exposure(f, call, api);
}

static struct wait_facts facts_of_call(const struct trace *t, const struct call *call)
{
    const struct device *device = call_device(t, call);

    return (struct wait_facts){
        .api = call_api(t, call),
        .direction = call->direction,
        .memory = call->memory,
        .bytes = call_bytes(t, call),
        .hazards = t->hazards,
        .reaches_pageable = device->reaches_pageable,
        .device_bytes = device->memory_bytes,
    };
}

struct wait_facts fix_facts_at(const struct trace *t, const struct account *account, uint32_t call)
{
    const struct call *subject = &t->calls.at[call];
    struct follower f = {
        .t = t,
        .account = account,
        .subject = subject,
        .facts = facts_of_call(t, subject),
        .context_is_alive = xcalloc(t->contexts.count, sizeof(bool)),
        .visible_stream = NONE,
    };

    for (const struct call *earlier = t->calls.at; earlier < subject; earlier++)
        follow(&f, earlier);
    note_context(&f, subject->context);
    free(f.context_is_alive);

    f.facts.has_several_contexts = f.live_contexts > 1;
    f.facts.work_reaches_host = f.is_exposed || f.has_host_copy;
    f.facts.hazards |= HAZARD(f.visible_reason);

    /* A recording lacks the questions to the driver. MPI and collectives are taken to ask one. */
    if (!libraries_are_hazard(t->library_kinds, t->collectives.count || t->waits_for_ranks))
        f.facts.hazards &= ~HAZARD(KEEP_LIBRARY);
    if (f.open_captures)
        f.facts.hazards |= HAZARD(KEEP_CAPTURE);
    if (t->exit_ns && subject->start_ns >= t->exit_ns)
        f.facts.hazards |= HAZARD(KEEP_EXITING);
    return f.facts;
}
