/* The budget as the terminal shows it: a sentence, a bar for each part, the slow steps, and how the
 * steps have changed. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/budget.h"
#include "report/phrases.h"

enum {
    /* The columns before a bar: its indentation, label, time and share. */
    LABEL_COLUMNS = 22,
    TIME_COLUMNS = 8,
    FIGURE_COLUMNS = LABEL_COLUMNS + TIME_COLUMNS + 9,
    /* A bar of all the span, where the screen has room for it and for a place beside it. */
    MAX_BAR_COLUMNS = 24,
    PLACE_COLUMNS = 16,
    /* Further causes, and those that would read "0%", share one row. */
    MAX_IDLE_ROWS = 5,
    MAX_LISTED_OUTLIERS = 3,
};

struct table {
    const struct screen *s;
    const struct budget *budget;
    int64_t parts; /* that each time is divided into: the steps, or 1 */
    int bar_columns;
};

static bool is_visible(const struct table *t, int64_t ns)
{
    return lround(percent_of(ns, t->budget->span_ns)) > 0;
}

/* Pads by columns, since a duration may hold a µ. */
static void print_row(const struct table *t, const char *label, int64_t ns, const char *glyph,
                      const struct location *site)
{
    double percent = percent_of(ns, t->budget->span_ns);
    long filled = lround(percent * t->bar_columns / 100);
    struct quantity time = duration(ns / t->parts);
    int padding = TIME_COLUMNS - (int)text_width(time.text, strlen(time.text));
    char *row = xasprintf("%-*s%*s%s %3.0f%%", LABEL_COLUMNS, label, (int)max64(0, padding), "",
                          time.text, percent);

    for (long i = 0; i < filled; i++)
        append(&row, "%s%s", i ? "" : "  ", glyph);

    if (site && site->is_known) {
        char *place = location_text(site);

        append(&row, "%*s%s", (int)(t->bar_columns - filled) + (filled ? 2 : 4), "", place);
        free(place);
    }
    screen_clipped(t->s, INK_PLAIN, "  ", row);
    free(row);
}

static void print_idle_row(const struct table *t, const char *name, int64_t ns,
                           const struct location *site)
{
    char *label = xasprintf("idle: %s", name);

    print_row(t, label, ns, "░", site);
    free(label);
}

static void print_rows(const struct table *t)
{
    static const char *const work_labels[] = {"kernels", "copies", "communication"};
    const struct budget *budget = t->budget;
    int64_t others_ns = 0;

    for (enum work_class class = 0; class < WORK_CLASS_COUNT; class ++)
        if (class == WORK_COMPUTE || is_visible(t, budget->work_ns[class]))
            print_row(t, work_labels[class], budget->work_ns[class], "█", NULL);

    for (uint32_t i = 0; i < budget->idle.count; i++) {
        const struct idle_entry *entry = &budget->idle.at[i];

        if (i < MAX_IDLE_ROWS && is_visible(t, entry->ns))
            print_idle_row(t, idle_cause_name(entry->cause), entry->ns, &entry->site);
        else
            others_ns += entry->ns;
    }

    if (is_visible(t, others_ns))
        print_idle_row(t, "other causes", others_ns, NULL);
    if (is_visible(t, budget->unexplained_ns))
        print_idle_row(t, "unexplained", budget->unexplained_ns, NULL);
}

static char *steps_sentence(const struct step_summary *steps)
{
    char *text = xasprintf("A step takes %s (%s step%s", duration(steps->mean_ns).text,
                           grouped(steps->count).text, plural(steps->count));

    /* A trace that opens in mid-run begins with the rest of a step, which is no start-up. */
    if (steps->start_up_ns > steps->mean_ns)
        append(&text, " after %s of start-up", duration(steps->start_up_ns).text);
    if (steps->count > 1)
        append(&text, "; median %s, 95th percentile %s", duration(steps->median_ns).text,
               duration(steps->p95_ns).text);
    append(&text, ").");
    return text;
}

static void print_summary(const struct screen *s, const struct analysis *a, bool is_by_step)
{
    const struct budget *budget = &a->budget;
    char *text = a->steps.count ? steps_sentence(&a->steps) : NULL;

    separate(&text, " ");
    /* Several processes may have one GPU in common. */
    if (budget->gpus > 1 && a->processes > 1)
        append(&text, "For the average %s, the GPU", a->all_are_ranks ? "rank" : "process");
    else if (budget->gpus > 1)
        append(&text, "On average, each of %u GPUs", budget->gpus);
    else
        append(&text, "The GPU");
    append(&text, " is idle for %.0f%% of ", percent_of(budget->idle_ns, budget->span_ns));

    if (is_by_step)
        append(&text, "it.");
    else if (a->judged_ns < a->wall_ns)
        append(&text, "the %s judged.", duration(budget->span_ns).text);
    else
        append(&text, "the %s from its first work to its last.", duration(budget->span_ns).text);

    screen_paragraph(s, INK_PLAIN, "", INK_PLAIN, "%s", text);
    free(text);
}

/* How many outliers took longer than this one, or as long and came earlier. */
static uint32_t rank_by_length(const struct step_summary *steps, uint32_t index)
{
    int64_t own_ns = steps->outliers.at[index].ns;
    uint32_t rank = 0;

    for (uint32_t i = 0; i < steps->outliers.count; i++) {
        int64_t ns = steps->outliers.at[i].ns;

        if (ns > own_ns || (ns == own_ns && i < index))
            rank++;
    }
    return rank;
}

/* The slowest few, in the order in which they came. */
static void print_outliers(const struct screen *s, const struct step_summary *steps)
{
    uint32_t listed = (uint32_t)min64(steps->outliers.count, MAX_LISTED_OUTLIERS);
    char *text = NULL;

    for (uint32_t i = 0; i < steps->outliers.count; i++) {
        if (rank_by_length(steps, i) >= listed)
            continue;

        const struct outlier *outlier = &steps->outliers.at[i];
        char *place = location_phrase(&outlier->site);

        separate(&text, "; ");
        append(&text, "step %u took %s (%s%s)", outlier->step, duration(outlier->ns).text,
               time_reason_name(outlier->reason), place);
        free(place);
    }
    if (steps->outlier_count > listed)
        append(&text, "; and %s more", grouped(steps->outlier_count - listed).text);

    if (text)
        screen_paragraph(s, INK_PLAIN, "  slow: ", INK_PLAIN, "%s", text);
    free(text);
}

static void print_change(const struct screen *s, const struct step_change *change)
{
    if (!change->after_step)
        return;

    bool is_slower = change->after_ns > change->before_ns;
    int64_t by_ns = llabs(change->after_ns - change->before_ns);

    screen_paragraph(
        s, INK_PLAIN, "  change: ", INK_PLAIN,
        "steps became %.0f%% %s after %sstep %s (from %s to %s), and the %s time is %s",
        100.0 * (double)by_ns / (double)change->before_ns, is_slower ? "slower" : "shorter",
        change->within_steps ? "about " : "", grouped(change->after_step).text,
        duration(change->before_ns).text, duration(change->after_ns).text,
        is_slower ? "added" : "saved", time_reason_name(change->reason));
}

static int bar_columns(const struct screen *s)
{
    if (s->width >= FIGURE_COLUMNS + MAX_BAR_COLUMNS + PLACE_COLUMNS)
        return MAX_BAR_COLUMNS;
    return (int)max64(0, (int64_t)s->width - FIGURE_COLUMNS - PLACE_COLUMNS);
}

void print_budget(const struct screen *s, const struct analysis *a)
{
    bool is_by_step = a->steps.count && a->judged_ns == a->wall_ns;
    struct table table = {
        .s = s,
        .budget = &a->budget,
        .parts = is_by_step ? a->steps.count : 1,
        .bar_columns = bar_columns(s),
    };

    if (!a->budget.gpus)
        return;

    print_summary(s, a, is_by_step);
    fputc('\n', s->out);
    print_rows(&table);
    print_outliers(s, &a->steps);
    print_change(s, &a->steps.change);
}
