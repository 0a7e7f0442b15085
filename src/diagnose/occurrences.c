/* Single waits, as the pictures show them. */
#include "diagnose/occurrences.h"

#include <math.h>
#include <stdlib.h>

int64_t lost_in(const struct diagnosis *d, uint32_t call)
{
    return is_lost_whole(d, call) ? call_ns(call_at(d, call)) : call_wait(d->m, call)->blocked_ns;
}

uint32_t awaited_node(const struct diagnosis *d, uint32_t call)
{
    const struct wait_info *step = call_wait(d->m, call);
    uint32_t node = last_awaited_work(d->m, call);
    if (step->block_reason == BLOCK_QUEUE_FULL || step->block_reason == BLOCK_SYNC_LAUNCH)
        return node;
    if (call_waits_at(d->m, call) == NONE || !lost_in(d, call))
        return NONE;
    if (!step->blocked_ns && step->scope == WAIT_OWN)
        return d->m->work_of[call];
    if (node == NONE || !(d->m->nodes.at[node].flags & NODE_TIMED))
        return node;
    return d->m->nodes.at[node].end_ns > call_at(d, call)->start_ns ? node : NONE;
}

/* Waits are weighed by their length, or a thousand that cost nothing would outvote the few that
 * matter. Of those near that mean the earliest wins: there a predicted run has drifted least. */
uint32_t *typical_calls(const struct diagnosis *d)
{
    const double near = 0.25;
    struct {
        double ns, squares, miss;
    } *sums = xcalloc(d->groups.count, sizeof *sums);
    uint32_t *typical = new_indices(d->groups.count);
    for (uint32_t i = 0; i < d->t->calls.count; i++) {
        double ns = d->group_of[i] == NONE ? 0 : (double)lost_in(d, i);
        if (ns > 0) {
            sums[d->group_of[i]].ns += ns;
            sums[d->group_of[i]].squares += ns * ns;
        }
    }
    for (uint32_t i = 0; i < d->t->calls.count; i++) {
        uint32_t g = d->group_of[i];
        if (g == NONE || (typical[g] != NONE && sums[g].miss <= near) || lost_in(d, i) <= 0)
            continue;
        double miss = fabs((double)lost_in(d, i) * sums[g].ns / sums[g].squares - 1);
        if (typical[g] == NONE || miss < sums[g].miss) {
            typical[g] = i;
            sums[g].miss = miss;
        }
    }
    for (uint32_t g = 0; g < d->groups.count; g++)
        if (typical[g] == NONE)
            typical[g] = d->groups.at[g].worst.call;
    free(sums);
    return typical;
}
