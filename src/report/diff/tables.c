/* Picks and words the rows. A table's rows add up, so what is left out gets a row of its own. */
#include "report/diff/tables.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/phrases.h"

/* A part has a row if it has changed by this share of the longer run, up to so many rows. */
enum { MIN_ROW_PERCENT = 1, MAX_ROWS = 6 };
/* Steps are cut at slightly different places in each run, so counts differ a little anyway. */
enum { MIN_COUNT_CHANGE_PERCENT = 5 };

/* Less would read "-0.0 µs". */
enum { MIN_SHOWN_NS = 50 };

struct quantity signed_duration(double ns)
{
    struct quantity q;
    int64_t rounded_ns = fabs(ns) < MIN_SHOWN_NS ? 0 : llround(ns);

    snprintf(q.text, sizeof q.text, "%s%.30s", rounded_ns > 0 ? "+" : "",
             duration(rounded_ns).text);
    return q;
}

/* Nearly all of PyTorch's kernels begin alike, which would push what differs off the screen. */
static const char *short_name(const char *kernel)
{
    static const char common[] = "at::native::";

    return starts_with(kernel, common) ? kernel + strlen(common) : kernel;
}

/* The words of the report's own budget. */
static void word_entry(const struct time_part *part, struct table_row *row)
{
    if (part->is_idle)
        row->label = xasprintf("idle: %s", part->name);
    else if (strcmp(part->name, work_class_names[WORK_COMPUTE]) == 0)
        row->label = xstrdup("kernels");
    else if (strcmp(part->name, work_class_names[WORK_TRANSFER]) == 0)
        row->label = xstrdup("copies");
    else
        row->label = xstrdup(part->name);
}

static void remark_on_move(const struct location *was, const struct location *now, char **remark)
{
    char *old_place = location_text(was);
    char *new_place = location_text(now);

    if (strcmp(old_place, new_place) != 0)
        append(remark, "was %s", old_place);
    free(old_place);
    free(new_place);
}

static void word_line(const struct time_part *part, struct table_row *row)
{
    const struct location *site = part_site(part);

    row->is_code = site != NULL;
    row->label = site ? location_text(site) : xstrdup("no known line");
    if (site && site->source)
        row->source = site->source + strspn(site->source, " \t");

    if (part->site[OLD] && part->site[NEW])
        remark_on_move(part->site[OLD], part->site[NEW], &row->remark);
    else if (site)
        row->remark = xstrdup(part->site[NEW] ? "new" : "gone");

    if (part->name) {
        separate(&row->remark, "; ");
        append(&row->remark, "mostly %s%s", part->is_idle ? "idle: " : "", short_name(part->name));
    }
}

static struct quantity count_text(double count)
{
    struct quantity q = grouped((uint64_t)llround(count));

    if (count < 10 && fabs(count - round(count)) * 100 > count * MIN_COUNT_CHANGE_PERCENT)
        snprintf(q.text, sizeof q.text, "%.2g", count);
    return q;
}

static void word_kernel(const struct time_part *part, struct table_row *row)
{
    double was = part->count[OLD];
    double now = part->count[NEW];

    row->is_code = true;
    row->label = xstrdup(short_name(part->name));

    if (!was && now)
        row->remark = xstrdup("new");
    else if (was && !now)
        row->remark = xstrdup("gone");
    else if (fabs(now - was) * 100 > was * MIN_COUNT_CHANGE_PERCENT)
        row->remark = xasprintf("count %s, was %s", count_text(now).text, count_text(was).text);

    if (is_resized(part)) {
        separate(&row->remark, "; ");
        append(&row->remark, "%.3g times the size", mean_size(part, NEW) / mean_size(part, OLD));
    }
}

static struct table_row row_of_times(const struct time_part *part)
{
    return (struct table_row){
        .old = duration(llround(part->ns[OLD])),
        .new = duration(llround(part->ns[NEW])),
        .change = signed_duration(part_change_ns(part)),
        .change_ns = part_change_ns(part),
    };
}

static bool has_lines(const time_parts *parts)
{
    for (uint32_t i = 0; i < parts->count; i++)
        if (part_site(&parts->at[i]))
            return true;
    return false;
}

/* Where the whole has not clearly changed, a part within the noise would only mislead. */
static double least_change_ns(const struct time_change *time)
{
    double least_ns = fmax(time->ns[OLD], time->ns[NEW]) * MIN_ROW_PERCENT / 100;

    return time->is_clear ? least_ns : fmax(least_ns, time->noise_ns);
}

struct change_table tabulate(const struct time_change *time, enum split split, bool all)
{
    static const struct {
        const char *heading;
        void (*word)(const struct time_part *part, struct table_row *row);
    } kinds[SPLIT_COUNT] = {
        [SPLIT_BY_ENTRY] = {"budget", word_entry},
        [SPLIT_BY_LINE] = {"line", word_line},
        [SPLIT_BY_KERNEL] = {"kernel", word_kernel},
    };

    const time_parts *parts = &time->splits[split];
    double least_ns = least_change_ns(time);
    struct change_table table = {.heading = kinds[split].heading};
    struct time_part rest = {0};

    if (split == SPLIT_BY_LINE && !has_lines(parts))
        return table;

    for (uint32_t i = 0; i < parts->count; i++) {
        const struct time_part *part = &parts->at[i];
        bool stands_out = i < MAX_ROWS && fabs(part_change_ns(part)) >= least_ns;

        if (stands_out || (all && (part->ns[OLD] || part->ns[NEW]))) {
            struct table_row row = row_of_times(part);

            kinds[split].word(part, &row);
            VEC_PUSH(&table.rows, row);
        } else {
            rest.ns[OLD] += part->ns[OLD];
            rest.ns[NEW] += part->ns[NEW];
        }
    }

    if (table.rows.count && fmax(rest.ns[OLD], rest.ns[NEW]) >= least_ns) {
        struct table_row row = row_of_times(&rest);

        row.label = xstrdup("all others");
        VEC_PUSH(&table.rows, row);
    }
    return table;
}

void change_table_free(struct change_table *table)
{
    for (uint32_t i = 0; i < table->rows.count; i++) {
        free(table->rows.at[i].label);
        free(table->rows.at[i].remark);
    }
    free(table->rows.at);
}
