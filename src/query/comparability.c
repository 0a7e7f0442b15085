/* None of these stops a comparison: a user may well want to compare two GPUs. */
#include "query/comparability.h"

#include <math.h>
#include <string.h>

/* With fewer steps than this, their spread is itself a guess. */
enum { MIN_STEPS = 5 };
/* Two runs of one program have more of their kernels' time in common, in at least one of them. */
enum { MIN_SHARED_PERCENT = 25 };
/* Two runs do the same amount of work if their launches agree to within this. */
enum { MAX_RUN_DIFFERENCE_PERCENT = 25 };
/* If a step's then differ by this, the loop may have been found at another level. Two steps taken
 * for one differ by 100%. */
enum { MIN_STEP_DIFFERENCE_PERCENT = 75 };

static const char *const run_names[RUN_COUNT] = {"old", "new"};

static bool differ(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

static void check_machines(const struct analysis *old, const struct analysis *new, texts *doubts)
{
    if (differ(old->device, new->device))
        texts_add(doubts, xasprintf("the GPU was %s, and is now %s", old->device, new->device));

    if (differ(old->tool, new->tool))
        texts_add(doubts, xasprintf("the old run was recorded by %s and the new by %s, and each "
                                    "profiler slows a program in its own way",
                                    old->tool, new->tool));

    if (old->budget.gpus != new->budget.gpus)
        texts_add(doubts, xasprintf("the old run has %u GPU%s, and the new %u", old->budget.gpus,
                                    plural(old->budget.gpus), new->budget.gpus));
}

static void check_run(const struct analysis *a, const struct analysis *other, const char *name,
                      texts *doubts)
{
    if (a->why_incomplete)
        texts_add(doubts, xasprintf("the %s recording is incomplete", name));
    if (a->exit_status)
        texts_add(doubts, xasprintf("the %s run failed, with status %d", name, a->exit_status));

    if (a->pinpointed && !other->pinpointed)
        texts_add(doubts, xasprintf("only the %s run was made to wait after each launch", name));
    if (is_selection(a) && !is_selection(other))
        texts_add(doubts, xasprintf("only the %s run is judged within a range", name));
    if (a->steps.count && !other->steps.count)
        texts_add(doubts, xasprintf("only the %s run has a loop, so that is held against all of "
                                    "the other's work, its set-up included",
                                    name));
}

static void check_steps(const struct step_summary *steps, const char *name, texts *doubts)
{
    if (steps->change.after_step)
        texts_add(doubts, xasprintf("the %s run's steps go from %s to %s on the way, so their mean "
                                    "depends on how long it ran",
                                    name, duration(steps->change.before_ns).text,
                                    duration(steps->change.after_ns).text));
}

static void check_lengths(uint32_t old_steps, uint32_t new_steps, texts *doubts)
{
    if (old_steps < MIN_STEPS || new_steps < MIN_STEPS)
        texts_add(doubts, xasprintf("they have %u and %u steps, and it takes %d of each to tell a "
                                    "change from noise",
                                    old_steps, new_steps, MIN_STEPS));
}

static double percent_apart(double a, double b)
{
    return 100 * fabs(a - b) / fmin(a, b);
}

/* In the comparison's unit. */
static double launches(const struct time_change *time, enum which_run run)
{
    const time_parts *kernels = &time->splits[SPLIT_BY_KERNEL];
    double count = 0;

    for (uint32_t i = 0; i < kernels->count; i++)
        count += kernels->at[i].count[run];
    return count;
}

/* Without steps, a run that is merely longer looks slower. */
static void check_amounts(const struct time_change *time, texts *doubts)
{
    double was = launches(time, OLD);
    double now = launches(time, NEW);

    if (was && now && percent_apart(was, now) > MAX_RUN_DIFFERENCE_PERCENT)
        texts_add(doubts, xasprintf("the number of launches was %.0f and is now %.0f, so one run "
                                    "may simply do more",
                                    was, now));
}

static void check_loops(const struct analysis *const runs[RUN_COUNT],
                        const struct time_change *time, texts *doubts)
{
    double of_step[RUN_COUNT];
    double of_run[RUN_COUNT];

    for (enum which_run run = OLD; run < RUN_COUNT; run++) {
        of_step[run] = launches(time, run);
        of_run[run] = of_step[run] * ((double)runs[run]->steps.count + runs[run]->steps.warm_up);
    }

    if (!of_step[OLD] || !of_step[NEW] ||
        percent_apart(of_run[OLD], of_run[NEW]) > MAX_RUN_DIFFERENCE_PERCENT ||
        percent_apart(of_step[OLD], of_step[NEW]) < MIN_STEP_DIFFERENCE_PERCENT)
        return;

    texts_add(doubts,
              xasprintf("a step had %.0f launches and now has %.0f, though the runs have "
                        "about as many, so it may be another loop. All steps together took "
                        "%s, and now take %s",
                        of_step[OLD], of_step[NEW], duration(runs[OLD]->budget.span_ns).text,
                        duration(runs[NEW]->budget.span_ns).text));
}

/* Either run may have gained or lost much work, but one of them is then mostly in the other. */
static void check_kernels(const time_parts *kernels, texts *doubts)
{
    for (enum which_run run = OLD; run < RUN_COUNT; run++) {
        double all_ns = 0;
        double shared_ns = 0;

        for (uint32_t i = 0; i < kernels->count; i++) {
            const struct time_part *kernel = &kernels->at[i];

            all_ns += kernel->ns[run];
            if (kernel->count[OLD] && kernel->count[NEW])
                shared_ns += kernel->ns[run];
        }
        if (shared_ns * 100 >= all_ns * MIN_SHARED_PERCENT)
            return;
    }

    texts_add(doubts, xstrdup("they have few kernels in common, and may be different programs"));
}

/* One kernel with another shape has been tuned. If most have, they work on something else. */
static void check_sizes(const time_parts *kernels, texts *doubts)
{
    uint32_t shared = 0;
    uint32_t resized = 0;

    for (uint32_t i = 0; i < kernels->count; i++) {
        shared += has_sizes(&kernels->at[i]);
        resized += is_resized(&kernels->at[i]);
    }

    if (resized > 1 && 2 * resized > shared)
        texts_add(doubts, xasprintf("%u of their %u kernels and copies have another size, as with "
                                    "another batch size or input",
                                    resized, shared));
}

texts doubt_comparison(const struct analysis *const runs[RUN_COUNT], const struct time_change *time)
{
    texts doubts = {0};
    if (time->unit == UNIT_NONE)
        return doubts;

    check_machines(runs[OLD], runs[NEW], &doubts);
    check_kernels(&time->splits[SPLIT_BY_KERNEL], &doubts);
    check_sizes(&time->splits[SPLIT_BY_KERNEL], &doubts);

    for (enum which_run run = OLD; run < RUN_COUNT; run++) {
        check_run(runs[run], runs[run == OLD ? NEW : OLD], run_names[run], &doubts);
        if (time->unit == UNIT_STEP)
            check_steps(&runs[run]->steps, run_names[run], &doubts);
    }

    if (time->unit == UNIT_STEP) {
        check_lengths(runs[OLD]->steps.count, runs[NEW]->steps.count, &doubts);
        check_loops(runs, time, &doubts);
    } else {
        check_amounts(time, &doubts);
    }
    return doubts;
}
