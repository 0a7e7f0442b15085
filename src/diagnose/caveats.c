/* What a report must say about itself. */
#include "diagnose/caveats.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/spelling.h"
#include "diagnose/significance.h"
#include "model/shared_queues.h"

/* Ready work always waits a little for the GPU's own scheduling. From this share of the run on,
 * something that the trace does not show has used the GPU. */
enum { UNEXPLAINED_DELAY_PERCENT = 5 };
/* A trace that is a window lacks the records of its last few launches. More is a loss. */
enum { UNTIMED_WORK_PERCENT = 1 };
/* From this share of the span on, a report says how to see what the host did meanwhile. */
enum { UNSEEN_HOST_PERCENT = 10 };

/* A --range that matches nothing is answered with so many names: about one line. */
enum { MAX_RANGES_OFFERED = 5 };

static void add_plain(struct analysis *a, const char *text)
{
    notices_add(&a->notices, NOTICE_PLAIN, xstrdup(text));
}

struct range_total {
    uint32_t name;
    int64_t ns;
};
typedef VEC(struct range_total) range_totals;

static int compare_totals(const void *left, const void *right)
{
    const struct range_total *a = left, *b = right;

    if (a->ns != b->ns)
        return compare64(b->ns, a->ns);
    return compare64(a->name, b->name);
}

/* Of a long run's ranges, only the first and the last start are known. */
static range_totals outline_ranges(const struct outline *outline)
{
    range_totals totals = {0};

    for (uint32_t i = 0; i < outline->ranges.count; i++) {
        const struct range_recurrence *range = &outline->ranges.at[i];
        int64_t ns = range->seen.last_ns - range->seen.first_ns;

        VEC_PUSH(&totals, (struct range_total){range->name, ns});
    }
    return totals;
}

static range_totals total_ranges(const struct trace *t)
{
    range_totals totals = {0};
    struct map by_name = {0};

    for (uint32_t i = 0; i < t->ranges.count; i++) {
        const struct range *range = &t->ranges.at[i];
        if (!range->name)
            continue;

        uint32_t at = map_get(&by_name, range->name);
        if (at >= totals.count) {
            at = totals.count;
            map_set(&by_name, range->name, at);
            VEC_PUSH(&totals, (struct range_total){.name = range->name});
        }
        totals.at[at].ns += range->end_ns - range->start_ns;
    }

    map_free(&by_name);
    return totals;
}

/* Appends what would work in place of `typed`. */
static void offer_ranges(char **text, const struct trace *t, const char *typed)
{
    range_totals totals = t->slice.outline ? outline_ranges(t->slice.outline) : total_ranges(t);
    struct suggestion suggestion = {.typed = typed};

    /* The names that cover the most time come first. */
    VEC_SORT(&totals, compare_totals);
    for (uint32_t i = 0; i < totals.count; i++)
        suggestion_consider(&suggestion, trace_text(t, totals.at[i].name));

    if (suggestion.nearest) {
        append(text, "; the nearest name is '%s'", suggestion.nearest);
    } else if (totals.count) {
        for (uint32_t i = 0; i < totals.count && i < MAX_RANGES_OFFERED; i++)
            append(text, "%s'%s'", i ? ", " : "; the trace has ", trace_text(t, totals.at[i].name));
        if (totals.count > MAX_RANGES_OFFERED)
            append(text, " and %s more", grouped(totals.count - MAX_RANGES_OFFERED).text);
    } else {
        append(text, "; mark one with whywait.range() in Python, or with nvtxRangePush()");
    }
    free(totals.at);
}

static void note_selection(const struct diagnosis *d, struct analysis *a)
{
    const char *range = d->options->range;
    bool has_selection = d->regions.selected.count > 0;

    if (range && !has_selection) {
        char *text = xasprintf("no range is named '%s', so the whole run is judged", range);

        offer_ranges(&text, d->t, range);
        notices_add(&a->notices, NOTICE_MISSING_RANGE, text);
    }
    if (has_selection && !range)
        add_plain(a, "only what lies between cudaProfilerStart and cudaProfilerStop is judged");
}

static void note_missing_lines(struct analysis *a)
{
    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];

        if (f->is_shown && f->site.module && !f->site.line)
            notices_add(&a->notices, NOTICE_PLAIN,
                        xasprintf("%s has no line numbers; build it with -g, which "
                                  "keeps its speed, and do not strip it",
                                  base_name(f->site.module)));
    }
}

static void note_counted_launches(const struct trace *t, struct analysis *a)
{
    for (uint32_t i = 0; i < t->calls.count; i++) {
        if (t->calls.at[i].flags & CALL_COUNTED) {
            add_plain(a, "to slow the program less, only some steps' kernels were timed, "
                         "and the others are estimates; --time-all times them all");
            return;
        }
    }
}

/* The delays of kernels that other streams held up are a finding. */
static bool has_unexplained_delays(const struct diagnosis *d)
{
    int64_t limit_ns = d->t->end_ns * UNEXPLAINED_DELAY_PERCENT / 100;
    if (d->m->unexplained_ns <= limit_ns)
        return false;

    struct shared_queues shared = shared_queues_find(d->m);
    free(shared.held.at);
    return d->m->unexplained_ns - shared.late_ns > limit_ns;
}

static bool idles_while_host_is_unseen(const struct diagnosis *d)
{
    const struct segments *all = &d->m->segments;
    int64_t idle_ns = 0;

    for (uint32_t i = 0; i < all->list.count; i++)
        if (all->list.at[i].kind == SEGMENT_UNKNOWN)
            idle_ns += d->idle.of_segment[i];
    return idle_ns > span_ns(d) / 100 * UNSEEN_HOST_PERCENT;
}

/* A program that dies takes its last records along. If the user stopped it, that was their wish. */
static void note_losses(const struct trace *t, struct analysis *a)
{
    if (t->why_incomplete)
        analysis_set_incomplete(a, xstrdup(trace_text(t, t->why_incomplete)));
    if (t->dropped_records)
        analysis_set_incomplete(a, xstrdup("records were dropped, so waits may be missing"));

    if (t->ending == ENDING_SIGNAL && !t->was_interrupted)
        analysis_set_incomplete(a, xstrdup("the recording stops short of the program's exit: "
                                           "it crashed, or was killed"));
}

void add_notices(const struct diagnosis *d, struct analysis *a)
{
    const struct trace *t = d->t;

    for (uint32_t i = 0; i < t->notices.count; i++)
        notices_add(&a->notices, t->notices.at[i].kind,
                    xstrdup(trace_text(t, t->notices.at[i].text)));

    note_losses(t, a);
    note_selection(d, a);
    if (!(t->evidence & SHOWS_RESULTS))
        add_plain(a, "the trace has no return codes, so failed launches and faults "
                     "cannot show");

    if (!t->own_format && has_unexplained_delays(d))
        add_plain(a, "work that had been launched often waited for a GPU that looks idle, "
                     "which counts as unexplained: the file lacks some kernels, or "
                     "another process shared the GPU");

    if (!t->own_format && idles_while_host_is_unseen(d))
        add_plain(a, "the GPU often idled while the host was between two CUDA calls, which counts "
                     "as unexplained: the trace has no samples of that time. Run the program "
                     "under whywait to see the lines");

    /* The rest is about how whywait itself was run. */
    if (!t->own_format)
        return;

    if (!(t->evidence & SHOWS_CLOCKS))
        add_plain(a, "the program's timers were not seen: LD_PRELOAD did not reach it");
    note_counted_launches(t, a);
    note_missing_lines(a);
}

void add_doubts(const struct diagnosis *d, struct analysis *a)
{
    const struct trace *t = d->t;
    bool *has = a->doubts.has;

    /* An error of that size could make a warning, or hide one. */
    has[DOUBT_ABOUT_REPLAY] = a->replay_error_ns > t->end_ns * WARNING_PERCENT / 100;

    has[DOUBT_ABOUT_SHARING] = has_unexplained_delays(d);
    has[DOUBT_ABOUT_THREADS] = d->m->free_threads;
    has[DOUBT_ABOUT_RANKS] = t->waits_for_ranks || t->rank >= 0;
    has[DOUBT_ABOUT_UNTIMED] =
        t->dropped_records || d->m->untimed_work > t->kernel_records * UNTIMED_WORK_PERCENT / 100;
}
