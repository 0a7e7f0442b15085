/* slow-copy: copies find the GPU idle and so wait for nothing, yet cost much time themselves. They
 * are large and pageable, or many and small. */
#include "diagnose/causes/copies.h"
#include "diagnose/causes/region_arguments.h"
#include "diagnose/site_sums.h"

struct slow_copy_evidence {
    uint64_t bytes; /* of all the copies */
    uint64_t copies;
    bool is_upload;
    struct region_arguments regions; /* all zero unless it is about those */
};

static bool is_synchronous_copy(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);

    return kind_at(d, index) == API_COPY && d->group_of[index] == NONE &&
           call_wait(d->m, index)->block_reason == BLOCK_BY_RULE && !call_api(d->t, call)->async &&
           !(call->flags & CALL_UNFINISHED) && call->direction != COPY_H2H;
}

static bool is_large_and_pageable(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);

    return is_synchronous_copy(d, index) && call->memory == MEMORY_PAGEABLE &&
           call_bytes(d->t, call) > SMALL_COPY_BYTES;
}

static bool is_small_upload(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);

    return kind_at(d, index) == API_COPY && call->direction == COPY_H2D &&
           call_bytes(d->t, call) <= SMALL_COPY_BYTES;
}

/* An upload that could travel with the thread's next call. */
static bool can_join_next(const struct diagnosis *d, uint32_t index)
{
    uint32_t next = d->m->next_call[index];

    return is_synchronous_copy(d, index) && is_small_upload(d, index) && next != NONE &&
           is_small_upload(d, next);
}

static void add_copies(struct diagnosis *d, call_test *test, enum replay_edit edit)
{
    struct site_sums sums = sum_sites(d, test);

    for (uint32_t i = 0; i < d->first_fault && sums.has_costly; i++) {
        if (!is_at_costly_site(d, &sums, i))
            continue;

        uint32_t group = add_whole_call(d, CAUSE_SLOW_COPY, i);
        if (group != NONE)
            add_call_to_group(d, group, i, edit);
    }
    site_sums_free(&sums);
}

static void detect(struct diagnosis *d)
{
    detect_region_arguments(d);
    add_copies(d, is_large_and_pageable, EDIT_PINNED);
    add_copies(d, can_join_next, EDIT_MERGE);
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct slow_copy_evidence *evidence = f->evidence;

    evidence->bytes = g->bytes;
    evidence->copies = g->occurrences;
    evidence->is_upload = call_at(d, g->worst.call)->direction == COPY_H2D;

    /* Without async the runtime makes other calls, whose cost the recording does not show. */
    if (g->worst.details) {
        evidence->regions = *(const struct region_arguments *)g->worst.details;
        f->is_upper_bound = true;
    }
}

/* A library's usual advice does not fit those, as it is for regions that are not async yet. */
static bool is_about_regions(const struct finding *f)
{
    const struct slow_copy_evidence *evidence = f->evidence;

    return evidence->regions.launches > 0;
}

static void add(struct finding *sum, const struct finding *part)
{
    struct slow_copy_evidence *evidence = sum->evidence;
    const struct slow_copy_evidence *more = part->evidence;

    evidence->bytes += more->bytes;
    evidence->copies += more->copies;
    add_region_arguments(&evidence->regions, &more->regions);
}

static void word(const struct finding *f, struct words *words)
{
    const struct slow_copy_evidence *evidence = f->evidence;
    uint64_t each = evidence->bytes / evidence->copies;

    if (is_about_regions(f)) {
        word_region_arguments(&evidence->regions, f, words);
        return;
    }

    begin_evidence(f, words);
    append(&words->evidence, ", %s copying %s", duration(f->blocked_ns).text,
           size(evidence->bytes).text);

    if (each <= SMALL_COPY_BYTES) {
        set_text(&words->message, "%s uploads only %s at a time, many times in a row", f->api,
                 size(each).text);
        set_text(&words->fix, "put these values into one buffer and upload that, or pass them as "
                              "the kernel's arguments");
        return;
    }

    set_text(&words->message, "%s of %s to the %s is slow, because its host memory is pageable",
             f->api, size(each).text, evidence->is_upload ? "GPU" : "host");
    append(&words->evidence, " at %.1f GB/s",
           (double)evidence->bytes / (double)max64(1, f->blocked_ns));
}

const struct cause_info slow_copy_cause = {
    .name = "slow-copy",
    .traits = TRAIT_LOSES_WHOLE_CALL,
    .topic = TOPIC_OTHER_COPY,
    .colour = COLOUR_COPY,

    .calls = CALLS(COPY),
    .why = "A copy from or to pageable memory goes through the driver's own buffers, at a fifth of "
           "the bus's speed or less, and a small copy costs microseconds whatever its size. Both "
           "take time even when there is nothing to wait for.",
    .fix = "allocate the host buffer once with cudaMallocHost, or pin it with cudaHostRegister",
    .before = "for (...)\n"
              "    cudaMemcpy(d_in, in, n, cudaMemcpyDefault);",
    .after = "cudaHostRegister(in, n, 0);\n"
             "for (...)\n"
             "    cudaMemcpy(d_in, in, n, cudaMemcpyDefault);",

    .detect = detect,
    .phase = PHASE_BEFORE_WAITS,
    .evidence_size = sizeof(struct slow_copy_evidence),
    .gather = gather,
    .add = add,
    .word = word,
    .overrules_library = is_about_regions,
};
