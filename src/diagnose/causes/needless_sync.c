/* needless-sync: an explicit wait that nothing relies on. model/needs.c decides that. */
#include "diagnose/causes/cause.h"
#include "diagnose/causes/last_wait.h"
#include "diagnose/queue_advice.h"

/* What could rely on the wait, unseen by the trace. */
struct needless_sync_evidence {
    bool may_have_timer;
    bool may_use_host_memory; /* the trace lacks what kernels are handed, and they might */
    bool has_other_threads;
    bool waits_for_ranks;
    bool ends_thread; /* its line also makes a thread's last wait, which has to stay */
};

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    if (wait->reason != BLOCK_BY_RULE || !api_is_explicit_wait(wait->kind) ||
        d->needs.of_call[wait->call] != NEED_NONE)
        return false;

    wait->edit = EDIT_REMOVE;
    return true;
}

/* An import may have begun after such memory was allocated. A recording has every allocation. */
static bool may_use_host_memory(const struct diagnosis *d, uint32_t wait)
{
    const struct account *account = &d->needs.account;

    if (d->t->touches.shows_handed)
        return false;
    if (!d->t->own_format || call_device(d->t, call_at(d, wait))->reaches_pageable)
        return true;

    for (uint32_t i = 0; i < account->allocations.count; i++)
        if (account->allocations.at[i].memory == MEMORY_PINNED)
            return true;
    return false;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct needless_sync_evidence *evidence = f->evidence;

    evidence->may_have_timer = !(d->t->evidence & SHOWS_CLOCKS);
    evidence->has_other_threads = d->m->free_threads > 0 && !d->t->touches.shows_handed;
    evidence->may_use_host_memory = may_use_host_memory(d, g->worst.call);
    evidence->waits_for_ranks = d->t->waits_for_ranks;
    evidence->ends_thread = line_makes_last_wait(d, g->worst.call);
    f->is_inferred =
        evidence->may_have_timer || evidence->waits_for_ranks || evidence->may_use_host_memory;
}

/* The line is removed for all processes at once, so a doubt in any of them stays. */
static void merge(struct finding *worst, const struct finding *other)
{
    struct needless_sync_evidence *evidence = worst->evidence;
    const struct needless_sync_evidence *more = other->evidence;

    evidence->may_have_timer |= more->may_have_timer;
    evidence->may_use_host_memory |= more->may_use_host_memory;
    evidence->has_other_threads |= more->has_other_threads;
    evidence->waits_for_ranks |= more->waits_for_ranks;
    evidence->ends_thread |= more->ends_thread;
    worst->is_inferred |= other->is_inferred;
}

static void word(const struct finding *f, struct words *words)
{
    const struct needless_sync_evidence *evidence = f->evidence;

    set_text(&words->message, "%s protects nothing", f->api);
    if (evidence->may_have_timer)
        add_detail(words,
                   "inferred: the trace would not show a timer after it, or a kernel's printf");
    if (evidence->may_use_host_memory)
        add_detail(words, "inferred: the trace lacks the kernels' arguments, so check that they "
                          "use no pinned, managed or other host memory");
    if (evidence->has_other_threads)
        add_detail(words, "keep it if another thread is told to use the results after it");
    if (evidence->waits_for_ranks)
        add_detail(words, "inferred: keep it if device memory is handed to MPI after it");
    if (evidence->ends_thread)
        add_detail(words, LAST_WAIT_DETAIL);
    word_queue_advice(f, words);
}

const struct cause_info needless_sync_cause = {
    .name = "needless-sync",
    .traits = TRAIT_IS_STEADY | TRAIT_ADVISES_QUEUE,
    .topic = TOPIC_NEEDLESS_SYNC,
    .colour = COLOUR_NEEDLESS,

    .calls = EXPLICIT_WAITS,
    .why = "An explicit wait protects nothing: it guards no memory that the host can see, orders "
           "no streams, flushes no printf, stops no timer and is not the last. Stream order does "
           "its job already.",
    .fix = "remove the wait; in an error check, keep cudaGetLastError and wait only in debug "
           "builds",
    .before = "step<<<g, b>>>();\n"
              "check(cudaDeviceSynchronize());",
    .after = "step<<<g, b>>>();\n"
             "check(cudaGetLastError());",

    .claim_wait = claim_wait,
    .evidence_size = sizeof(struct needless_sync_evidence),
    .gather = gather,
    .merge = merge,
    .word = word,
};
