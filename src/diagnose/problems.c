/* Joins the groups that only pay together, and picks the one that stands for them. */
#include "diagnose/problems.h"

/* The lead is the first in the program of those that wait at least this share of the longest. The
 * longest itself would change from run to run between two that wait alike. */
enum { MIN_LEAD_PERCENT = 25 };

static void hand_over(struct diagnosis *d, uint32_t from, uint32_t to)
{
    for (uint32_t i = 0; i < d->groups.count; i++)
        if (d->groups.at[i].lead == from)
            d->groups.at[i].lead = to;
}

static uint32_t best_lead(const struct diagnosis *d, uint32_t lead)
{
    int64_t longest_ns = 0;

    for (uint32_t i = 0; i < d->groups.count; i++)
        if (d->groups.at[i].lead == lead)
            longest_ns = max64(longest_ns, d->groups.at[i].blocked_ns);

    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct group *g = &d->groups.at[i];

        if (g->lead == lead && g->blocked_ns >= longest_ns * MIN_LEAD_PERCENT / 100)
            return i;
    }
    return lead;
}

bool has_followers(const struct diagnosis *d, uint32_t group)
{
    for (uint32_t i = 0; i < d->groups.count; i++)
        if (i != group && d->groups.at[i].lead == group)
            return true;
    return false;
}

void join_problems(struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct group *g = &d->groups.at[i];

        for (uint32_t n = 0; n < g->pays_with.count; n++)
            hand_over(d, d->groups.at[g->pays_with.at[n]].lead, g->lead);
    }

    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct group *g = &d->groups.at[i];

        if (g->pays_with.count)
            hand_over(d, g->lead, best_lead(d, g->lead));
    }
}
