/* slow-alloc: memory is allocated and freed again and again, which costs time without any wait.
 * So does a pool that gives its memory back, and pinning that stalls other threads. */
#include <string.h>

#include "diagnose/causes/copies.h"
#include "diagnose/causes/region_arguments.h"
#include "frames/activities.h"

struct slow_alloc_evidence {
    bool frees, is_pinned, refills_pool;
    uint64_t bytes; /* or 0 */
};

/* An allocation is repeated if one from the same stack has been freed before, and a free is if its
 * allocation was. Where a trace has no addresses, all pinned memory counts as one buffer, and all
 * other memory as another; but a stack's first allocation is still no repeat. */
struct history {
    struct map allocation_at; /* by buffer: the call */
    struct map freed_at;      /* by stack: how many of its buffers are free now */
    struct map has_allocated; /* a set of stacks */
    bool *is_repeated;        /* by call */
};

static void take_call(const struct diagnosis *d, uint32_t index, struct history *history)
{
    const struct call *call = call_at(d, index);
    bool has_addresses = d->t->evidence & SHOWS_ADDRESSES;
    bool allocates = kind_at(d, index) == API_ALLOC;
    uint64_t buffer = has_addresses ? call_object(d->t, call) : call_api(d->t, call)->memory;

    if (!has_addresses && buffer != MEMORY_PINNED)
        buffer = MEMORY_DEVICE;
    if (allocates)
        map_set(&history->allocation_at, buffer, index);

    uint32_t allocation = map_get(&history->allocation_at, buffer);

    if (allocation == NONE)
        return;

    uint64_t place = has_addresses ? call_at(d, allocation)->stack : buffer;
    uint32_t freed = map_get(&history->freed_at, place);

    if (freed == NONE)
        freed = 0;

    if (!allocates) {
        history->is_repeated[index] = history->is_repeated[allocation];
        map_set(&history->freed_at, place, freed + 1);
    } else if (map_get(&history->has_allocated, call->stack) == NONE) {
        map_set(&history->has_allocated, call->stack, true);
    } else if (freed) {
        history->is_repeated[index] = true;
        map_set(&history->freed_at, place, freed - 1);
    }
}

/* `more_ns` is what it costs outside the call itself. */
static void add_repeated_call(struct diagnosis *d, uint32_t call, int64_t more_ns)
{
    if (is_in_compiler(&d->sites, call_at(d, call)->stack))
        return;

    /* A free that waits, now or after other fixes, stays a `free`. */
    if (d->group_of[call] != NONE && group_is_finding(&d->groups.at[d->group_of[call]]))
        return;

    struct occurrence occurrence = {
        .cause = CAUSE_SLOW_ALLOC,
        .call = call,
        .lost_ns = call_duration_ns(d->m, call) + more_ns,
        .always_counts = true,
    };
    uint32_t group = add_occurrence(d, occurrence);

    if (group == NONE)
        return;

    add_call_to_group(d, group, call, EDIT_REMOVE);
    d->groups.at[group].locked_out_ns += call_locked_out_ns(d->m, call);
}

/* A buffer that is kept is neither freed nor allocated again, so both lines are one problem. */
static void join_with_allocation(struct diagnosis *d, uint32_t free_call, uint32_t allocation)
{
    if (allocation == NONE || cause_at(d, allocation) != CAUSE_SLOW_ALLOC ||
        cause_at(d, free_call) != CAUSE_SLOW_ALLOC)
        return;

    struct group *g = &d->groups.at[d->group_of[free_call]];

    if (!g->pays_with.count && d->group_of[allocation] != d->group_of[free_call])
        VEC_PUSH(&g->pays_with, d->group_of[allocation]);
}

static bool stalls_others_by_pinning(const struct diagnosis *d, uint32_t call)
{
    return kind_at(d, call) == API_ALLOC && call_locked_out_ns(d->m, call) > 0;
}

/* By stack: whether it stalls other threads more than once. Its buffers need not be freed. */
static struct map find_repeated_stalls(const struct diagnosis *d)
{
    struct map is_repeated = {0};

    for (uint32_t i = 0; i < d->first_fault; i++) {
        uint32_t stack = call_at(d, i)->stack;

        if (stalls_others_by_pinning(d, i))
            map_set(&is_repeated, stack, map_get(&is_repeated, stack) != NONE);
    }
    return is_repeated;
}

static void add_pool_refill(struct diagnosis *d, uint32_t wait)
{
    uint32_t refill = call_refill(d->m, wait);

    if (refill < d->first_fault)
        add_repeated_call(d, refill, call_duration_ns(d->m, wait) - blocked_ns_at(d, wait));
}

static void detect(struct diagnosis *d)
{
    struct history history = {.is_repeated = xcalloc(d->t->calls.count, sizeof(bool))};
    struct map stalls_again = find_repeated_stalls(d);

    for (uint32_t i = 0; i < d->first_fault; i++) {
        const struct call *call = call_at(d, i);
        enum api_kind kind = kind_at(d, i);

        if (api_is_explicit_wait(kind))
            add_pool_refill(d, i);
        if ((kind != API_ALLOC && kind != API_FREE) || call->result || call->flags & CALL_POOLED)
            continue;
        if (map_get(&d->set_up_frees, i) != NONE)
            continue;

        take_call(d, i, &history);
        if (history.is_repeated[i] ||
            (stalls_others_by_pinning(d, i) && map_get(&stalls_again, call->stack)))
            add_repeated_call(d, i, 0);
        if (kind == API_FREE && d->t->evidence & SHOWS_ADDRESSES)
            join_with_allocation(d, i, map_get(&history.allocation_at, call_object(d->t, call)));
    }

    map_free(&stalls_again);
    map_free(&history.allocation_at);
    map_free(&history.freed_at);
    map_free(&history.has_allocated);
    free(history.is_repeated);
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct slow_alloc_evidence *evidence = f->evidence;
    const struct call *call = call_at(d, g->worst.call);

    evidence->frees = kind_at(d, g->worst.call) == API_FREE;
    evidence->is_pinned = call->memory == MEMORY_PINNED;
    evidence->bytes = call_bytes(d->t, call);
    evidence->refills_pool = kind_at(d, g->worst.call) == API_POOL_ALLOC;

    /* Neither async nor a data region would take away the block for a region's arguments. */
    bool is_small = evidence->bytes && evidence->bytes <= SMALL_COPY_BYTES;
    if (is_small && f->library_evidence.is_inserted &&
        site_of(&d->sites, g->worst.stack)->library->allocates_arguments)
        f->library_evidence.fix = finding_keep(f, xstrdup("merge regions, and " KEEP_THE_BLOCK));

    f->is_inferred =
        !(d->t->evidence & SHOWS_ADDRESSES) && !evidence->refills_pool && !g->locked_out_ns;
}

static const char *verb_of(const struct slow_alloc_evidence *evidence)
{
    if (evidence->frees)
        return "frees";
    if (evidence->refills_pool)
        return "maps";
    return evidence->is_pinned ? "pins" : "allocates";
}

static void word(const struct finding *f, struct words *words)
{
    const struct slow_alloc_evidence *evidence = f->evidence;
    struct quantity amount = evidence->bytes ? size(evidence->bytes) : (struct quantity){"memory"};

    set_text(&words->message, "%s %s %s again and again", f->api, verb_of(evidence), amount.text);
    if (evidence->refills_pool) {
        add_detail(words, "its pool gives the memory back in each wait; that time is included");
        set_text(&words->fix, "let the pool keep it: raise cudaMemPoolAttrReleaseThreshold with "
                              "cudaMemPoolSetAttribute");
    }
    if (f->is_inferred)
        add_detail(words, "inferred: the trace has no addresses, so any earlier free counts as "
                          "this buffer's");
}

const struct cause_info slow_alloc_cause = {
    .name = "slow-alloc",
    .traits = TRAIT_LOSES_WHOLE_CALL,
    .topic = TOPIC_ALLOCATION,
    .colour = COLOUR_DRIVER,
    .verb = "takes",

    .calls = CALLS(ALLOC) | CALLS(FREE),
    .why = "Memory is allocated, or pinned, and freed again and again. That takes time even when "
           "the GPU is idle, and pinning stalls other threads' calls. A pool does the same if it "
           "gives its memory back in each wait.",
    .fix = "allocate once and reuse the buffer",
    .before = "for (...) {\n"
              "    cudaMallocHost(&p, n);\n"
              "    use(p);\n"
              "    cudaFreeHost(p);\n"
              "}",
    .after = "cudaMallocHost(&p, n);\n"
             "for (...)\n"
             "    use(p);\n"
             "cudaFreeHost(p);",

    .detect = detect,
    .phase = PHASE_AFTER_HIDDEN_WAITS,
    .evidence_size = sizeof(struct slow_alloc_evidence),
    .gather = gather,
    .word = word,
};
