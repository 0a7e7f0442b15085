/* Makes occurrences of the waits that model/outside_waits.c infers. */
#include "diagnose/causes/outside.h"

#include "frames/frameworks/jax.h"

static enum cause cause_of(const struct diagnosis *d, const struct outside_wait *wait)
{
    return jax_fetches_array(site_route(&d->sites, wait->stack)) ? CAUSE_READBACK : CAUSE_SYNC;
}

/* By the time at which it ends: the segment of each outside wait that a later call follows. */
static struct map index_segments(const struct segments *all)
{
    struct map index = {0};

    for (uint32_t i = 0; i < all->list.count; i++)
        if (all->list.at[i].kind == SEGMENT_AWAIT)
            map_set(&index, (uint64_t)all->list.at[i].span.end_ns, i);
    return index;
}

/* The wait goes, and so does the rest of the time that its line takes to fetch the value. */
static void add_fetch(struct diagnosis *d, uint32_t group, uint32_t wait)
{
    const struct segments *all = &d->m->segments;
    uint32_t call = all->list.at[wait].call;
    uint64_t line = site_of(&d->sites, all->list.at[wait].stack)->user_key;

    for (uint32_t i = first_segment(all, call); is_segment_of(all, i, call); i++) {
        const struct segment *segment = &all->list.at[i];
        bool is_on_line = line && site_of(&d->sites, segment->stack)->user_key == line;

        if (i == wait || (segment->kind == SEGMENT_OTHER && is_on_line))
            add_segment_to_group(d, group, i);
    }
}

void detect_outside_waits(struct diagnosis *d, enum cause cause)
{
    struct map segment_of = index_segments(&d->m->segments);

    for (uint32_t i = 0; i < d->outside_waits.count; i++) {
        const struct outside_wait *wait = &d->outside_waits.at[i];
        uint32_t segment = map_get(&segment_of, (uint64_t)wait->span.end_ns);
        struct occurrence occurrence = {
            .cause = cause,
            .call = wait->launch,
            .stack = wait->stack,
            .lost_ns = wait->span.end_ns - wait->span.start_ns,
        };
        uint32_t group = cause_of(d, wait) == cause ? add_occurrence(d, occurrence) : NONE;

        if (group == NONE)
            continue;

        tally_chain(d, group, d->m->work_of[wait->awaited], wait->span);
        if (cause == CAUSE_READBACK && segment != NONE)
            add_fetch(d, group, segment);
    }
    map_free(&segment_of);
}

void gather_outside_wait(struct finding *f)
{
    f->is_inferred = true;

    /* These three were the launch's. */
    set_text(&f->api, "block_until_ready");
    free(f->kernel);
    free(f->range);
    f->kernel = f->range = NULL;
}

void word_outside_wait(struct words *words)
{
    add_detail(words, "inferred: JAX waits outside CUDA");
}
