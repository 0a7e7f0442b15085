/* The lengths of the steps are counted in classes, each 0.4% wide at most. A percentile is the mean
 * of its class, and so is exact where steps are equal. */
#include "diagnose/step_sums.h"

#include <stdlib.h>

/* A class is the position of a length's highest bit, and so many bits after that. */
enum { CLASS_BITS = 8, CLASS_COUNT = 64 << CLASS_BITS };

struct length_class {
    uint64_t count;
    int64_t total_ns;
};

struct piece_steps piece_steps_of(const struct diagnosis *d)
{
    struct piece_steps steps = {.warm_up = d->steps.warm_up, .is_open = d->steps.is_open};
    int64_t start_ns = own_span(d->t).start_ns;

    for (uint32_t i = 0; i < d->steps.bounds_ns.count; i++)
        VEC_PUSH(&steps.bounds_ns, d->steps.bounds_ns.at[i] - start_ns);
    for (uint32_t i = 0; i < d->idle.periods.count; i++)
        VEC_PUSH(&steps.periods, d->idle.periods.at[i]);
    return steps;
}

void piece_steps_free(struct piece_steps *steps)
{
    free(steps->bounds_ns.at);
    free(steps->periods.at);
}

static uint32_t class_of(int64_t ns)
{
    if (ns < 1 << CLASS_BITS)
        return (uint32_t)max64(0, ns);

    int shift = 63 - __builtin_clzll((uint64_t)ns) - CLASS_BITS;
    return ((uint32_t)shift << CLASS_BITS) + (uint32_t)(ns >> shift);
}

static void add_step(struct step_sums *sums, int64_t ns)
{
    struct length_class *class = &sums->lengths[class_of(ns)];

    class->count++;
    class->total_ns += ns;
    sums->total_ns += ns;
    sums->summary.count++;
    variance_add(&sums->variance, ns);
}

static uint32_t steps_so_far(const struct step_sums *sums)
{
    return sums->summary.warm_up + sums->summary.count;
}

static int compare_lengths(const void *left, const void *right)
{
    const struct outlier *a = left, *b = right;

    return compare64(b->ns, a->ns);
}

static int compare_numbers(const void *left, const void *right)
{
    const struct outlier *a = left, *b = right;

    return compare64(a->step, b->step);
}

/* Keeps the slowest of those that are slow beside this median, and puts the slowest first. */
static void trim_outliers(struct step_summary *summary, int64_t median_ns)
{
    VEC_SORT(&summary->outliers, compare_lengths);

    for (; summary->outliers.count; summary->outliers.count--) {
        struct outlier *last = &summary->outliers.at[summary->outliers.count - 1];

        if (summary->outliers.count <= MAX_OUTLIERS && is_slow_step(last->ns, median_ns))
            break;
        location_free(&last->site);
    }
}

/* No piece has seen both ends of this step, so if it is slow, none can say why. */
static void close_open_step(struct step_sums *sums, int64_t end_ns)
{
    int64_t ns = max64(0, end_ns - sums->open_since_ns);

    add_step(sums, ns);
    VEC_PUSH(&sums->summary.outliers, (struct outlier){.step = steps_so_far(sums), .ns = ns});
}

uint32_t step_sums_add(struct step_sums *sums, const struct piece_steps *steps,
                       struct step_summary *summary, int64_t start_ns)
{
    const times_ns *bounds_ns = &steps->bounds_ns;

    if (bounds_ns->count && !sums->lengths) {
        sums->lengths = xcalloc(CLASS_COUNT, sizeof *sums->lengths);
        sums->summary.start_up_ns = start_ns + bounds_ns->at[0];
    }
    if (bounds_ns->count && sums->is_open)
        close_open_step(sums, start_ns + bounds_ns->at[0]);

    if (!sums->summary.site.is_known) {
        sums->summary.site = summary->site;
        summary->site = (struct location){0};
    }

    for (uint32_t i = 0; i < summary->outliers.count; i++) {
        summary->outliers.at[i].step += steps_so_far(sums);
        VEC_PUSH(&sums->summary.outliers, summary->outliers.at[i]);
    }
    summary->outliers.count = 0;
    trim_outliers(&sums->summary, 0);

    uint32_t steps_before = steps_so_far(sums);

    periods_append(&sums->periods, &steps->periods, steps_before);
    sums->summary.warm_up += steps->warm_up;
    for (uint32_t i = 1; i < bounds_ns->count; i++)
        add_step(sums, bounds_ns->at[i] - bounds_ns->at[i - 1]);

    if (bounds_ns->count) {
        sums->is_open = steps->is_open;
        sums->open_since_ns = start_ns + bounds_ns->at[bounds_ns->count - 1];
    }
    return steps_before;
}

static int64_t mean_ns(const struct length_class *class)
{
    return class->total_ns / (int64_t) class->count;
}

static int64_t nth_length_ns(const struct step_sums *sums, uint64_t nth)
{
    const struct length_class *class = sums->lengths;

    for (; nth >= class->count; class ++)
        nth -= class->count;
    return mean_ns(class);
}

static uint32_t count_outliers(const struct step_sums *sums, int64_t median_ns)
{
    uint64_t count = 0;

    for (uint32_t i = 0; i < CLASS_COUNT; i++)
        if (sums->lengths[i].count && is_slow_step(mean_ns(&sums->lengths[i]), median_ns))
            count += sums->lengths[i].count;
    return (uint32_t)count;
}

struct step_summary step_sums_finish(struct step_sums *sums)
{
    struct step_summary summary = sums->summary;

    if (summary.count) {
        summary.mean_ns = sums->total_ns / summary.count;
        summary.median_ns = nth_length_ns(sums, (summary.count - 1) / 2);
        summary.p95_ns = nth_length_ns(sums, p95_index(summary.count));
        summary.deviation_ns = standard_deviation_ns(&sums->variance);
        summary.change = find_change(&sums->periods);

        trim_outliers(&summary, summary.median_ns);
        VEC_SORT(&summary.outliers, compare_numbers);
        summary.outlier_count =
            (uint32_t)max64(summary.outliers.count, count_outliers(sums, summary.median_ns));
    }

    free(sums->lengths);
    free(sums->periods.at);
    return summary;
}
