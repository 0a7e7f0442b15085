/* Waits hide each other, so each group is replayed twice: fixed alone, and left alone while all the
 * others are fixed. See promise_ns() for which gain counts. Groups that only pay together are
 * one problem, which is rated in the same way.
 *
 * The causes about idling take no part in that. Their fixes change the program far more, and behind
 * a graph or a faster loader every small wait would look large. So each is rated alone. */
#include "diagnose/savings.h"

#include <stdlib.h>

#include "diagnose/problems.h"
#include "diagnose/replays.h"
#include "diagnose/significance.h"

/* Each search of a rating replays about so many calls, so that its time stays linear in the trace
 * however many findings there are. Any further groups get an estimate. */
enum { REPLAY_BUDGET_CALLS = 1500000 };
/* The first screen of a report has about so many findings, and those are replayed in any case. */
enum { MIN_REPLAYED_GROUPS = 3 };
/* A saving that could fail --fail-on is worth so many times as many replays. */
enum { WARNING_BUDGET_FACTOR = 4 };

static int64_t affordable_tries(const struct diagnosis *d)
{
    int64_t slices = d->options->run ? d->options->run->slices : 1;
    int64_t calls_per_group = 2 * ((int64_t)d->t->calls.count + 1) * slices;

    return max64(MIN_REPLAYED_GROUPS, REPLAY_BUDGET_CALLS / calls_per_group);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    if (a->bound_ns != b->bound_ns)
        return compare64(b->bound_ns, a->bound_ns);
    return compare64(a->group, b->group);
}

static void list_candidates(struct rating *r)
{
    const struct diagnosis *d = r->d;

    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct group *g = &d->groups.at[i];
        /* Every call of a loop may find the same work pending, so hidden time can exceed the run.
         */
        int64_t hidden_ns = min64(g->hidden_ns, d->saving_ns);
        int64_t bound_ns = g->blocked_ns + g->edited_own_ns + g->locked_out_ns + hidden_ns;

        if (g->edit != EDIT_NONE && !has_trait(g->worst.cause, TRAIT_IS_IDLING))
            VEC_PUSH(&r->candidates, (struct candidate){i, bound_ns});
    }
    VEC_SORT(&r->candidates, compare_candidates);
}

static void replay_saving_last(struct rating *r, uint32_t group)
{
    struct group *g = &r->d->groups.at[group];

    g->saving_last_ns = max64(0, loss_without(r, group, group));
    g->saving_ns = promise_ns(g->saving_alone_ns, g->saving_last_ns);
}

/* On top of the other fixes, one gains about what its calls would then wait and work. If it gains
 * most of that alone, the second replay could not change its promise. */
static bool may_depend_on_others(const struct group *g)
{
    int64_t last_ns =
        max64(g->blocked_ns, g->hidden_ns) + g->short_ns + g->edited_own_ns + g->locked_out_ns;

    return promise_ns(g->saving_alone_ns, last_ns) != g->saving_alone_ns;
}

/* Without its wait, the host could have used the blocked time to fill the GPU's gap after it. */
static void estimate_saving(const struct diagnosis *d, struct group *g)
{
    g->is_estimated = true;
    g->saving_ns = min64(min64(g->blocked_ns, g->idle_after_ns), d->saving_ns);
    g->saving_alone_ns = g->saving_ns;
}

/* Whether the `nth` most promising fix, which gains `bound_ns` at most, is replayed. */
static bool is_replayed(const struct rating *r, uint32_t nth, int64_t bound_ns)
{
    bool could_warn = bound_ns >= min_warning_ns(span_ns(r->d));

    return nth < r->max_tries || (could_warn && nth < r->max_tries * WARNING_BUDGET_FACTOR);
}

static void rate_candidates(struct rating *r)
{
    struct diagnosis *d = r->d;

    /* A whole trace is short enough not to rely on may_depend_on_others(). */
    bool needs_both_replays = !d->t->slice.outline;

    for (uint32_t i = 0; i < r->candidates.count; i++) {
        const struct candidate *candidate = &r->candidates.at[i];
        struct group *g = &d->groups.at[candidate->group];

        if (is_replayed(r, i, min64(candidate->bound_ns, d->saving_ns))) {
            g->saving_alone_ns = saving_alone_ns(r, candidate->group);
            g->saving_ns = g->saving_last_ns = g->saving_alone_ns;
            needs_both_replays |= may_depend_on_others(g);
        } else {
            estimate_saving(d, g);
        }
    }

    for (uint32_t i = 0; needs_both_replays && i < r->candidates.count; i++)
        if (!d->groups.at[r->candidates.at[i].group].is_estimated)
            replay_saving_last(r, r->candidates.at[i].group);
}

static void rate_call_fixes(struct rating *r)
{
    struct diagnosis *d = r->d;

    choose_call_fixes(d, r->edits);
    r->all_fixed_ns = replayed_ns(d, r->edits);
    d->saving_ns = d->calls_saving_ns = max64(0, r->unfixed_ns - r->all_fixed_ns);

    list_candidates(r);
    rate_candidates(r);
    rate_problems(r);
}

/* A host that runs ahead hides, in a replay, even delays that nothing explains. Those may be
 * another process's kernels, so a fix for idling wins no more than the idle time with a cause. */
static int64_t explained_idle_ns(const struct diagnosis *d)
{
    int64_t total_ns = 0;

    for (uint32_t i = 0; i < d->idle.all.list.count; i++)
        total_ns += d->idle.all.list.at[i].ns;
    return total_ns;
}

/* A fix that wins little of its idle time is held back by another loss, and may gain after that. */
static void rate_behind_others(struct rating *r, uint32_t group, int64_t all_fixed_ns)
{
    struct group *g = &r->d->groups.at[group];

    if (g->saving_ns > g->blocked_ns * DEPENDENT_PERCENT / 100)
        return;

    choose_all_fixes(r->d, r->edits);
    r->edits[group] = EDIT_NONE;
    g->saving_last_ns = max64(0, replayed_ns(r->d, r->edits) - all_fixed_ns);
}

static void rate_idling(struct rating *r, uint32_t group, int64_t all_fixed_ns)
{
    struct diagnosis *d = r->d;
    struct group *g = &d->groups.at[group];

    g->saving_ns = g->saving_alone_ns = min64(saving_alone_ns(r, group), explained_idle_ns(d));
    if (!has_trait(g->worst.cause, TRAIT_HAS_NO_REMEDY)) {
        rate_behind_others(r, group, all_fixed_ns);
        return;
    }

    choose_all_fixes(d, r->edits);
    r->edits[group] = g->edit;
    g->saving_last_ns = max64(0, all_fixed_ns - replayed_ns(d, r->edits));
    g->saving_ns = promise_without_remedy_ns(g->saving_alone_ns, g->saving_last_ns);
}

/* The time that such a group loses is the GPU's idle time, which is also the estimate. */
static void rate_idling_fixes(struct rating *r, int64_t all_fixed_ns)
{
    struct diagnosis *d = r->d;

    r->candidates.count = 0;
    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct group *g = &d->groups.at[i];

        if (g->edit != EDIT_NONE && has_trait(g->worst.cause, TRAIT_IS_IDLING))
            VEC_PUSH(&r->candidates, (struct candidate){i, g->blocked_ns});
    }
    VEC_SORT(&r->candidates, compare_candidates);

    for (uint32_t i = 0; i < r->candidates.count; i++) {
        struct group *g = &d->groups.at[r->candidates.at[i].group];

        g->is_estimated = !is_replayed(r, i, g->blocked_ns);
        if (g->is_estimated)
            g->saving_ns = g->saving_alone_ns = g->blocked_ns;
        else
            rate_idling(r, r->candidates.at[i].group, all_fixed_ns);
    }
}

static void rate_fixes(struct diagnosis *d)
{
    struct rating r = {.d = d, .edits = xmalloc(d->groups.count), .max_tries = affordable_tries(d)};

    choose_no_fixes(d, r.edits);
    r.unfixed_ns = replayed_ns(d, r.edits);
    rate_call_fixes(&r);

    choose_all_fixes(d, r.edits);
    int64_t all_fixed_ns = replayed_ns(d, r.edits);

    d->saving_ns = max64(0, r.unfixed_ns - all_fixed_ns);
    rate_idling_fixes(&r, all_fixed_ns);

    /* One fix can undo a part of another's gain, and the user may make the best one alone. */
    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct group *g = &d->groups.at[i];

        if (!has_trait(g->worst.cause, TRAIT_HAS_NO_REMEDY))
            d->saving_ns = max64(d->saving_ns, g->saving_ns);
    }

    free(r.candidates.at);
    free(r.edits);
}

void find_savings(struct diagnosis *d)
{
    d->unchanged_ns = replayed_unchanged_ns(d);

    /* The waits of --pinpoint, or a run that a fault cut short, leave nothing to predict from. */
    if (d->t->pinpointed || has_fault(d))
        for (uint32_t i = 0; i < d->groups.count; i++)
            d->groups.at[i].edit = EDIT_NONE;

    if (has_fix(d))
        rate_fixes(d);
}
