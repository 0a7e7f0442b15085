/* A pid does not tell a process: in containers, every run may have the same. But CUPTI numbers a
 * process's calls from its start, so a later capture goes on where the earlier one has stopped,
 * while a new run begins again. */
#include "job/series.h"

#include <stdlib.h>
#include <string.h>

#include "diagnose/diagnosis.h"

bool may_be_in_series(const struct diagnosis *d)
{
    return !d->t->own_format && d->t->rank < 0 && !d->stops.list.count && d->t->kernel_records;
}

struct capture_summary capture_summarize(const struct diagnosis *d)
{
    const struct trace *t = d->t;

    return (struct capture_summary){
        .pid = t->pid,
        .first_correlation = t->first_correlation,
        .last_correlation = t->last_correlation,
        .path = xstrdup(trace_text(t, t->path)),
        .summand = summand_of(d),
    };
}

static int compare_captures(const void *left, const void *right)
{
    const struct capture_summary *a = left, *b = right;

    if (a->pid != b->pid)
        return compare64(a->pid, b->pid);
    if (a->first_correlation != b->first_correlation)
        return compare64(a->first_correlation, b->first_correlation);
    return strverscmp(a->path, b->path);
}

static bool continues(const struct capture_summary *earlier, const struct capture_summary *later)
{
    return earlier->pid == later->pid && earlier->last_correlation &&
           earlier->last_correlation < later->first_correlation;
}

static struct analysis *sum_up(const struct capture_summary *series, uint32_t count)
{
    if (count == 1)
        return summand_alone(series->summand);

    struct sum *sum = sum_new();
    for (uint32_t i = 0; i < count; i++)
        sum_add(sum, series[i].summand);

    struct analysis *a = sum_finish(sum);
    notices_add(&a->notices, NOTICE_SUMMED_CAPTURES,
                xasprintf("%u files are captures of one process, and are summed up; the "
                          "time between them is left out",
                          count));
    return a;
}

void series_sum_up(capture_summaries *captures, void (*sink)(struct analysis *, void *closure),
                   void *closure)
{
    const struct capture_summary *all = captures->at;
    uint32_t first = 0;

    VEC_SORT(captures, compare_captures);
    for (uint32_t next = 1; next <= captures->count; next++) {
        if (next < captures->count && continues(&all[next - 1], &all[next]))
            continue;

        sink(sum_up(&all[first], next - first), closure);
        first = next;
    }

    for (uint32_t i = 0; i < captures->count; i++)
        free(all[i].path);
    free(captures->at);
}
