/* blocking-copy: a synchronous copy or memset waits for the work before it. */
#include "diagnose/causes/copies.h"
#include "diagnose/significance.h"

static bool is_blocking(const struct diagnosis *d, const struct host_wait *wait)
{
    bool waits_by_rule = wait->reason == BLOCK_BY_RULE;

    if (wait->is_blocking_copy)
        return !is_small_download(d, wait->call);

    /* An Async copy between pinned buffers blocks as well. */
    if (wait->is_copy)
        return waits_by_rule && call_at(d, wait->call)->memory != MEMORY_PAGEABLE;
    return waits_by_rule && wait->kind == API_MEMSET;
}

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    if (!is_blocking(d, wait))
        return false;

    wait->edit = copy_edit(d, wait);
    return true;
}

/* A large copy blocks the host far longer for itself than for the work before it. */
static bool is_mostly_transfer(const struct group *g)
{
    return g->own_ns > max64(SIGNIFICANT_NS, g->blocked_ns) &&
           g->bytes / g->occurrences >= LARGE_COPY_BYTES;
}

/* Small copies that hardly wait, now or after other fixes, still cost a round trip each. */
static bool is_mostly_round_trips(const struct group *g)
{
    return g->own_ns > max64(SIGNIFICANT_NS, g->hidden_ns) && g->blocked_ns < SIGNIFICANT_NS &&
           g->bytes / g->occurrences <= SMALL_COPY_BYTES && !g->worst.always_counts;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct copy_evidence *evidence = f->evidence;

    gather_copy(d, g, f);

    /* An upload can simply be Async, but the host wants what it downloads at some time. */
    f->is_upper_bound = evidence->direction != COPY_H2D;

    if (is_mostly_transfer(g) || is_mostly_round_trips(g)) {
        evidence->transfer_ns = g->own_ns;
        evidence->total_bytes = g->bytes;
        f->count = g->occurrences; /* each has its transfer, whether or not it waited */
    }

    /* In `x, y = x.cuda(), y.cuda()` the small copy may wait longest, but the large ones cost. */
    if (is_mostly_transfer(g) && evidence->bytes < LARGE_COPY_BYTES)
        evidence->bytes = g->bytes / g->occurrences;

    /* --fix removes waits, and these calls have none to speak of. */
    if (is_mostly_round_trips(g))
        evidence->fix_advice = (struct fix_advice){0};
}

static void add(struct finding *sum, const struct finding *part)
{
    struct copy_evidence *evidence = sum->evidence;
    const struct copy_evidence *more = part->evidence;

    evidence->transfer_ns += more->transfer_ns;
    evidence->total_bytes += more->total_bytes;
}

static void word_transfer(const struct finding *f, struct words *words)
{
    const struct copy_evidence *evidence = f->evidence;
    double gigabytes_per_second = (double)evidence->total_bytes / (double)evidence->transfer_ns;

    append(&words->message, " blocks for the whole transfer");
    begin_evidence(f, words);
    append(&words->evidence, ", %s copying %s", duration(evidence->transfer_ns).text,
           size(evidence->total_bytes).text);

    if (evidence->bytes >= LARGE_COPY_BYTES) {
        append(&words->evidence, " at %.1f GB/s", gigabytes_per_second);
        if (evidence->is_pageable)
            append(&words->message, ", which pageable memory makes slow");
    }
    if (f->blocked_ns >= SIGNIFICANT_NS)
        append(&words->evidence, ", after %s waiting for earlier work",
               duration(f->blocked_ns).text);
}

static void word(const struct finding *f, struct words *words)
{
    const struct copy_evidence *evidence = f->evidence;

    begin_copy_message(f, words);
    if (evidence->transfer_ns)
        word_transfer(f, words);
    else
        append(&words->message, " waits for the work before it");

    /* An Async download with a wait right after it would gain nothing. */
    if (evidence->direction == COPY_D2H)
        set_text(&words->fix, "use the Async form with pinned memory, and launch more work before "
                              "you wait for it; if that work depends on the data, fetch it less "
                              "often or one step late");
    else if (evidence->direction == COPY_H2D)
        append(&words->fix, "; leave a pinned buffer unchanged until its copy has run");
    word_copy(f, words);
}

const struct cause_info blocking_copy_cause = {
    .name = "blocking-copy",
    .traits = TRAIT_IS_STEADY,
    .topic = TOPIC_OTHER_COPY,
    .colour = COLOUR_COPY,

    .calls = CALLS(COPY) | CALLS(MEMSET),
    .why = "A synchronous copy, or a memset of pinned memory, first waits for the earlier work in "
           "the default stream, and so in all blocking streams. An Async copy with a wait right "
           "after it is the same.",
    .fix = "use the Async form in the stream that needs it, with pinned memory if it is large, and "
           "wait only where the data is needed",
    .before = "step<<<g, b>>>(d_now);\n"
              "cudaMemcpy(d_next, &next, 16, cudaMemcpyDefault);",
    .after = "step<<<g, b>>>(d_now);\n"
             "cudaMemcpyAsync(d_next, &next, 16, cudaMemcpyDefault);",

    .claim_wait = claim_wait,
    .evidence_size = sizeof(struct copy_evidence),
    .gather = gather,
    .add = add,
    .word = word,
};
