/* Picks the wait that stands for a finding, and copies out what happened around it. */
#include "diagnose/typical_wait.h"

#include <math.h>
#include <stdlib.h>

#include "diagnose/waits.h"

/* A wait that is this close to its group's mean is typical enough, and then the earliest wins:
 * there a predicted run has drifted least from the recorded one. */
#define MAX_TYPICAL_DEVIATION 0.25

enum {
    /* The terminal draws only the first finding's. But another may be first once the ranks are
     * merged, or findings suppressed. */
    MAX_EXCERPTS = 4,
    /* An excerpt covers the gap after a call for up to so many times the call's length. More would
     * squeeze the wait into a few columns. */
    MAX_GAP_IN_CALL_LENGTHS = 2,
    /* It adds this much on either side, to show what came before and after. */
    MARGIN_PERCENT = 10,
};

int64_t lost_ns_at(const struct diagnosis *d, uint32_t call)
{
    if (is_lost_whole(d, call))
        return call_duration_ns(d->m, call);
    return blocked_ns_at(d, call);
}

uint32_t awaited_node(const struct diagnosis *d, uint32_t call)
{
    const struct wait_info *wait = call_wait(d->m, call);
    if (wait->block_reason == BLOCK_QUEUE_FULL || wait->block_reason == BLOCK_SYNC_LAUNCH)
        return last_awaited_work(d->m, call);
    if (call_waits_at(d->m, call) == NONE || !lost_ns_at(d, call))
        return NONE;

    /* A copy that had nothing ahead of it waited for its own transfer. */
    if (!wait->blocked_ns && wait->scope == WAIT_OWN)
        return d->m->work_of[call];

    uint32_t id = last_awaited_work(d->m, call);
    if (id == NONE)
        return NONE;

    const struct node *work = &d->m->nodes.at[id];
    bool had_ended = (work->flags & NODE_TIMED) && work->end_ns <= call_start_ns(d->m, call);
    return had_ended ? NONE : id;
}

/* The mean of a group's waits is squares / sum: each wait is weighed by its length. Otherwise a
 * thousand that cost nothing would outvote the few that matter. */
struct wait_stats {
    double sum, squares;
    double best_deviation; /* from the mean, as a share of it */
};

static struct wait_stats *sum_waits(const struct diagnosis *d)
{
    struct wait_stats *stats = xcalloc(d->groups.count, sizeof *stats);

    for (uint32_t call = 0; call < d->t->calls.count; call++) {
        uint32_t group = d->group_of[call];
        if (group == NONE)
            continue;

        double ns = (double)max64(0, lost_ns_at(d, call));
        stats[group].sum += ns;
        stats[group].squares += ns * ns;
    }
    return stats;
}

uint32_t *typical_calls(const struct diagnosis *d)
{
    struct wait_stats *stats = sum_waits(d);
    uint32_t *typical = new_indices(d->groups.count);

    /* A group none of whose calls waited is shown by its worst occurrence. */
    for (uint32_t group = 0; group < d->groups.count; group++) {
        typical[group] = d->groups.at[group].worst.call;
        stats[group].best_deviation = INFINITY;
    }

    for (uint32_t call = 0; call < d->t->calls.count; call++) {
        uint32_t group = d->group_of[call];
        if (group == NONE || stats[group].best_deviation <= MAX_TYPICAL_DEVIATION)
            continue;

        int64_t ns = lost_ns_at(d, call);
        if (ns <= 0)
            continue;

        double deviation = fabs((double)ns * stats[group].sum / stats[group].squares - 1);
        if (deviation < stats[group].best_deviation) {
            typical[group] = call;
            stats[group].best_deviation = deviation;
        }
    }

    free(stats);
    return typical;
}

static struct span lost_span(const struct diagnosis *d, uint32_t call)
{
    int64_t start_ns = call_start_ns(d->m, call);

    return (struct span){.start_ns = start_ns, .end_ns = start_ns + lost_ns_at(d, call)};
}

/* The waits of a thread that reach into the window. */
static spans waits_within(const struct diagnosis *d, uint32_t thread, struct span window)
{
    spans waits = {0};

    for (uint32_t call = d->m->first_call[thread]; call != NONE; call = d->m->next_call[call]) {
        if (call_at(d, call)->end_ns <= window.start_ns)
            continue;

        struct span wait = lost_span(d, call);
        if (wait.start_ns >= window.end_ns)
            break;
        if (overlap_ns(wait, window))
            VEC_PUSH(&waits, wait);
    }
    return waits;
}

static struct wait_excerpt excerpt_around(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);
    struct wait_excerpt excerpt = {.wait = lost_span(d, index)};

    int64_t idle_until_ns = min64(next_work_ns(&d->busy, call), d->t->end_ns);
    int64_t gap_ns = max64(0, idle_until_ns - call->end_ns);
    excerpt.gap = (struct span){.start_ns = call->end_ns, .end_ns = call->end_ns + gap_ns};

    int64_t length_ns = call_duration_ns(d->m, index);
    length_ns += min64(gap_ns, MAX_GAP_IN_CALL_LENGTHS * length_ns);
    int64_t margin_ns = length_ns / (100 / MARGIN_PERCENT);
    excerpt.window.start_ns = max64(0, excerpt.wait.start_ns - margin_ns);
    excerpt.window.end_ns = min64(d->t->end_ns, excerpt.wait.start_ns + length_ns + margin_ns);

    excerpt.host_waits = waits_within(d, call->thread, excerpt.window);
    excerpt.gpu_work = busy_spans_within(&d->busy, excerpt.window);
    return excerpt;
}

/* If the work has no record, an excerpt would show an idle GPU that was not. */
static bool waited_for_recorded_work(const struct diagnosis *d, uint32_t call)
{
    uint32_t node = awaited_node(d, call);

    return node != NONE && (d->m->nodes.at[node].flags & NODE_TIMED) &&
           lost_ns_at(d, call) >= MIN_WAIT_NS;
}

void add_excerpts(const struct diagnosis *d, struct analysis *a)
{
    uint32_t *typical = NULL;
    uint32_t candidates = 0;

    for (uint32_t i = 0; i < a->findings.count && candidates < MAX_EXCERPTS; i++) {
        struct finding *f = &a->findings.at[i];
        if (!f->is_shown || !f->waited_for.count)
            continue;

        if (!typical)
            typical = typical_calls(d);
        if (waited_for_recorded_work(d, typical[f->group]))
            f->excerpt = excerpt_around(d, typical[f->group]);
        candidates++;
    }
    free(typical);
}
