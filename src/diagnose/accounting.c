/* Turns a diagnosis's steps and idle time into the parts of an analysis that stand alone. */
#include "diagnose/accounting.h"

#include "diagnose/work_tally.h"

/* A cause that has one finding for the whole process has that finding's site in the budget too. */
static uint32_t stack_of_tally(const struct diagnosis *d, const struct idle_tally *tally)
{
    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct occurrence *worst = &d->groups.at[i].worst;

        if (worst->cause == tally->cause && worst->grouping == GROUP_WHOLE_PROCESS)
            return worst->stack;
    }
    return tally->stack;
}

struct budget gather_budget(const struct diagnosis *d)
{
    const struct idle_time *idle = &d->idle;
    struct budget budget = {
        .span_ns = span_ns(d) * idle->devices.count,
        .unexplained_ns = idle->all.unexplained_ns,
        .work = gather_work(d),
        .launch_gaps = gather_launch_gaps(d),
        .gpus = idle->devices.count,
    };

    for (uint32_t i = 0; i < idle->devices.count; i++) {
        for (enum work_class class = 0; class < WORK_CLASS_COUNT; class ++)
            budget.work_ns[class] += idle->devices.at[i].work_ns[class];
        if (idle->devices.count > 1)
            VEC_PUSH(&budget.devices, idle->devices.at[i]);
    }

    for (uint32_t i = 0; i < idle->all.list.count; i++) {
        const struct idle_tally *tally = &idle->all.list.at[i];
        uint32_t stack = stack_of_tally(d, tally);

        if (!tally->ns)
            continue;

        budget_add_idle(&budget, (struct idle_entry){
                                     .cause = tally->cause,
                                     .site_key = site_of(&d->sites, stack)->user_key,
                                     .site = site_location(&d->sites, stack),
                                     .ns = tally->ns,
                                 });
    }
    return budget;
}

/* The launch of the step's longest work, or NONE. */
static uint32_t longest_work_in(const struct diagnosis *d, struct span step)
{
    uint32_t longest = NONE;
    int64_t longest_ns = 0;

    for (uint32_t i = 0; i < d->t->ops.count; i++) {
        const struct op *op = &d->t->ops.at[i];
        int64_t ns = overlap_ns(step, (struct span){op->start_ns, op->end_ns});

        if (ns > longest_ns) {
            longest = op->call;
            longest_ns = ns;
        }
    }
    return longest;
}

/* Whichever is larger explains a slow step: the GPU's idling or its work, beyond the usual. */
static bool is_slow_by_work(const struct diagnosis *d, struct span step)
{
    int64_t usual_work_ns = busy_within(&d->busy, steps_span(&d->steps)) / step_count(&d->steps);
    int64_t excess_ns = step.end_ns - step.start_ns - d->steps.median_ns;

    return (busy_within(&d->busy, step) - usual_work_ns) * 2 > excess_ns;
}

static struct outlier explain_outlier(const struct diagnosis *d, const struct slow_step *slow)
{
    struct span step = step_span(&d->steps, slow->step);
    struct outlier outlier = {
        .step = d->steps.warm_up + slow->step + 1,
        .ns = step.end_ns - step.start_ns,
        .reason.is_work = is_slow_by_work(d, step),
    };
    int64_t longest_ns = slow->idle.unexplained_ns;
    uint32_t stack = 0;

    if (outlier.reason.is_work) {
        uint32_t launch = longest_work_in(d, step);

        /* Which of a counted step's kernels took the time is only a guess. */
        if (launch != NONE && !(call_at(d, launch)->flags & CALL_COUNTED))
            outlier.site = site_location(&d->sites, call_at(d, launch)->stack);
        return outlier;
    }

    for (uint32_t i = 0; i < slow->idle.list.count; i++) {
        const struct idle_tally *tally = &slow->idle.list.at[i];

        if (tally->ns > longest_ns) {
            longest_ns = tally->ns;
            stack = tally->stack;
            outlier.reason = (struct time_reason){.is_explained = true, .cause = tally->cause};
        }
    }
    outlier.site = site_location(&d->sites, stack);
    return outlier;
}

static int64_t deviation_ns(const struct steps *steps)
{
    struct variance variance = {0};

    for (uint32_t i = 0; i < step_count(steps); i++)
        variance_add(&variance, steps->bounds_ns.at[i + 1] - steps->bounds_ns.at[i]);
    return standard_deviation_ns(&variance);
}

struct step_summary gather_steps(const struct diagnosis *d)
{
    const struct steps *steps = &d->steps;
    uint32_t count = step_count(steps);

    if (!count)
        return (struct step_summary){0};

    struct step_summary summary = {
        .count = count,
        .warm_up = steps->warm_up,
        .start_up_ns = steps->bounds_ns.at[0],
        .mean_ns = (steps->bounds_ns.at[count] - steps->bounds_ns.at[0]) / count,
        .median_ns = steps->median_ns,
        .p95_ns = steps->p95_ns,
        .deviation_ns = deviation_ns(steps),
        .outlier_count = d->idle.outlier_count,
        .change = find_change(&d->idle.periods),
    };

    if (steps->call != NONE)
        summary.site = site_location(&d->sites, call_at(d, steps->call)->stack);
    for (uint32_t i = 0; i < d->idle.slow_steps.count; i++)
        VEC_PUSH(&summary.outliers, explain_outlier(d, &d->idle.slow_steps.at[i]));
    return summary;
}
