/* Runs differ in length, so they are compared step for step. That is the mean step and not the
 * median, since only means can be split into parts that add up. */
#include "query/time_change.h"

#include <math.h>
#include <stdlib.h>

#include "diagnose/significance.h"

/* A selection with less of the steps' time than this is a part of each, such as its forward pass.
 */
enum { MIN_WHOLE_STEPS_PERCENT = 90 };

static double step_ns(const struct analysis *a)
{
    const struct step_summary *steps = &a->steps;
    double span_ns = (double)a->budget.span_ns;
    double all_steps_ns = (double)steps->mean_ns * steps->count;

    if (is_selection(a) && span_ns * 100 < all_steps_ns * MIN_WHOLE_STEPS_PERCENT)
        return span_ns / ((double)steps->count + steps->warm_up);
    return (double)steps->mean_ns;
}

/* The span of a run with a loop lacks the warm-up, which that of a run without one has. */
static double whole_span_ns(const struct analysis *a)
{
    double warm_up_ns = is_selection(a) ? 0 : (double)a->steps.mean_ns * a->steps.warm_up;

    return (double)a->budget.span_ns + warm_up_ns;
}

static enum time_unit unit_of(const struct analysis *const runs[RUN_COUNT])
{
    for (enum which_run run = OLD; run < RUN_COUNT; run++)
        if (!runs[run]->budget.gpus || runs[run]->budget.span_ns <= 0)
            return UNIT_NONE;
    return runs[OLD]->steps.count && runs[NEW]->steps.count ? UNIT_STEP : UNIT_SPAN;
}

/* Student's t at 95%, both sides, for the mean of so many steps. */
static double standard_errors(uint32_t steps)
{
    static const double by_steps[] = {[2] = 12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26};

    if (steps < COUNT_OF(by_steps))
        return by_steps[steps];
    return 1.96 + 2.7 / (steps - 1); /* within 0.03 of the table's further rows */
}

/* Welch's test, with the degrees of freedom of the shorter run, which errs towards "noise". */
static void measure_noise(const struct analysis *const runs[RUN_COUNT], struct time_change *change)
{
    uint32_t fewest = (uint32_t)min64(runs[OLD]->steps.count, runs[NEW]->steps.count);
    double variance = 0;

    change->has_noise =
        fewest >= 2 && runs[OLD]->steps.deviation_ns >= 0 && runs[NEW]->steps.deviation_ns >= 0;
    if (!change->has_noise)
        return;

    for (enum which_run run = OLD; run < RUN_COUNT; run++)
        variance += pow((double)runs[run]->steps.deviation_ns, 2) / runs[run]->steps.count;
    change->noise_ns = standard_errors(fewest) * sqrt(variance);
}

static bool is_clear(const struct time_change *change)
{
    double least_ns = change->unit == UNIT_SPAN ? SIGNIFICANT_NS : change->noise_ns;

    return fabs(change->change_ns) > least_ns && fabs(change->percent) >= WARNING_PERCENT;
}

struct time_change compare_times(const struct analysis *const runs[RUN_COUNT])
{
    struct time_change change = {.unit = unit_of(runs)};
    if (change.unit == UNIT_NONE)
        return change;

    for (enum which_run run = OLD; run < RUN_COUNT; run++) {
        const struct analysis *a = runs[run];
        double recorded_ns = change.unit == UNIT_STEP ? step_ns(a) : whole_span_ns(a);

        change.scale[run] = recorded_ns / (double)a->budget.span_ns;
        change.overhead_ns[run] =
            (double)idle_ns_of(&a->budget, CAUSE_OVERHEAD) * change.scale[run];
        change.ns[run] = recorded_ns - change.overhead_ns[run];
    }

    change.change_ns = change.ns[NEW] - change.ns[OLD];
    change.percent = 100 * change.change_ns / fmax(1, change.ns[OLD]);
    measure_noise(runs, &change);
    change.is_clear = is_clear(&change);

    split_times(runs, change.scale, change.splits);
    return change;
}

void time_change_free(struct time_change *change)
{
    for (enum split split = 0; split < SPLIT_COUNT; split++)
        free(change->splits[split].at);
}
