/* Finds the groups that only pay together, joins them, and picks the one that stands for them. */
#include "diagnose/problems.h"

#include <stdlib.h>

#include "diagnose/replays.h"
#include "diagnose/significance.h"

/* Each pair of groups costs a replay, so only the largest few are tried as partners. */
enum { MAX_PARTNERS = 6 };
/* Partners are sought for so many groups: the lines of one loop. */
enum { MAX_DEPENDENTS = 16 };

/* A partner is a fix without which this one loses most of its saving. One is enough to join the
 * problem. Returns whether there is one. */
static bool find_partners(struct rating *r, uint32_t group, uint32_t wanted)
{
    struct group *g = &r->d->groups.at[group];
    int64_t dependent_ns = g->saving_ns * DEPENDENT_PERCENT / 100;

    /* A detector may have named a partner already. */
    if (g->pays_with.count || g->saving_ns < SIGNIFICANT_NS || g->saving_alone_ns > dependent_ns)
        return false;

    for (uint32_t i = 0; i < min64(r->candidates.count, MAX_PARTNERS); i++) {
        uint32_t partner = r->candidates.at[i].group;
        int64_t partners_ns = r->d->groups.at[partner].saving_last_ns;

        if (partner == group || partners_ns < dependent_ns || g->pays_with.count == wanted)
            continue;

        int64_t saving_without_partner_ns = loss_without(r, group, partner) - partners_ns;

        if (saving_without_partner_ns < dependent_ns)
            VEC_PUSH(&g->pays_with, partner);
    }
    return g->pays_with.count > 0;
}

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

        if (g->lead == lead && can_lead(g->blocked_ns, longest_ns))
            return i;
    }
    return lead;
}

static void join_problems(struct diagnosis *d)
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

/* The lead gets the saving of its whole problem, and the others none. */
static void rate_problem(struct rating *r, uint32_t lead)
{
    struct diagnosis *d = r->d;
    int64_t alone_ns = saving_alone_ns(r, lead);

    choose_call_fixes(d, r->edits);
    for (uint32_t i = 0; i < d->groups.count; i++) {
        if (d->groups.at[i].lead == lead) {
            r->edits[i] = EDIT_NONE;
            d->groups.at[i].saving_ns = 0;
        }
    }
    d->groups.at[lead].saving_ns = promise_ns(alone_ns, replayed_ns(d, r->edits) - r->all_fixed_ns);
}

void rate_problems(struct rating *r)
{
    struct diagnosis *d = r->d;
    int64_t dependents = 0;

    for (uint32_t i = 0; i < min64(r->candidates.count, MAX_DEPENDENTS); i++)
        if (find_partners(r, r->candidates.at[i].group,
                          dependents < r->max_tries ? MAX_PARTNERS : 1))
            dependents++;
    join_problems(d);

    bool *has_followers = xcalloc(d->groups.count, sizeof *has_followers);

    for (uint32_t i = 0; i < d->groups.count; i++)
        if (d->groups.at[i].lead != i)
            has_followers[d->groups.at[i].lead] = true;
    for (uint32_t i = 0; i < d->groups.count; i++)
        if (has_followers[i])
            rate_problem(r, i);
    free(has_followers);
}
