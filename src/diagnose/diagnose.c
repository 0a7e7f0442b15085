/* Runs the families in order, and sums up the process. */
#include <inttypes.h>
#include <stdlib.h>

#include "diagnose/charting.h"

/* Failures and start-up claim their calls before the waits do. Frees become `slow-alloc` only when
 * it is known that they wait neither now nor after other fixes. */
static void (*const stages[])(struct diagnosis *d) = {
    find_busy_stretches,
    find_judged_spans,
    find_no_wait_spans,
    classify_clock_reads,
    find_needs,
    find_repeated_allocations,
    diagnose_failures,
    diagnose_endings,
    diagnose_start_up,
    diagnose_waits,
    diagnose_default_stream,
    diagnose_jax,
    diagnose_timers,
    diagnose_regions,
    diagnose_narrow_launches,
    find_hidden_waits,
    diagnose_allocations,
    keep_suppressed_waits,
    find_savings,
};

static int compare_tallies(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    if (a->group != b->group)
        return compare64(a->group, b->group);
    return a->ns != b->ns ? compare64(b->ns, a->ns) : compare64(a->call, b->call);
}

struct diagnosis *diagnosis_new(struct trace *t, const struct diagnose_options *options)
{
    struct diagnosis *d = xcalloc(1, sizeof *d);
    d->t = t;
    d->options = options;
    d->m = model_new(t, &options->profile);
    d->sites = (struct sites){t, &options->libraries, &options->mine,
                              xcalloc(t->frames.count, sizeof(struct site))};
    d->group_of = new_indices(t->calls.count);
    d->fix_of = new_indices(t->calls.count);
    while (d->fault < t->calls.count && !api_is_fault(t->calls.at[d->fault].result))
        d->fault++;
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        stages[i](d);
    VEC_SORT(&d->tallies, compare_tallies);
    for (uint32_t i = d->tallies.count; i-- > 0;)
        d->groups.at[d->tallies.at[i].group].first_tally = i;
    return d;
}

void diagnosis_free(struct diagnosis *d)
{
    if (!d)
        return;
    for (uint32_t i = 0; i < d->groups.count; i++)
        free(d->groups.at[i].pays_with.at);
    for (uint32_t i = 0; i < d->t->threads.count; i++)
        free(d->no_wait[i].at);
    void *arrays[] = {d->no_wait,   d->outside_waits.at, d->sites.by_stack, d->busy.at,
                      d->judged.at, d->is_timer,         d->is_repeated,    d->covered_by,
                      d->needs,     d->groups.at,        d->tallies.at,     d->group_of,
                      d->fix_of,    d->replays_ns.at};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    map_free(&d->replay_index);
    map_free(&d->group_index);
    map_free(&d->tally_index);
    model_free(d->m);
    free(d);
}

int64_t judged_ns(const struct diagnosis *d)
{
    int64_t total_ns = 0;
    for (uint32_t i = 0; i < d->judged.count; i++)
        total_ns += d->judged.at[i].end_ns - d->judged.at[i].start_ns;
    return d->judged.count ? total_ns : d->t->end_ns;
}

int64_t warning_ns(const struct diagnosis *d)
{
    return max64(MS, judged_ns(d) / 50);
}

static int64_t judged_busy_ns(const struct diagnosis *d)
{
    int64_t total_ns = 0;
    for (uint32_t i = 0; i < d->judged.count; i++)
        total_ns += busy_within(d, d->judged.at[i]);
    return d->judged.count ? total_ns : d->busy_ns;
}

/* When any thread waited for the GPU. A copy's own transfer is no wait, but holds the host too. */
static spans held_spans(const struct diagnosis *d, bool with_transfers)
{
    spans held = {0};
    for (uint32_t i = 0; i < d->outside_waits.count; i++)
        VEC_PUSH(&held, d->outside_waits.at[i]);
    for (uint32_t i = 0; i < d->t->calls.count; i++) {
        const struct call *call = call_at(d, i);
        bool is_whole =
            call->flags & CALL_UNFINISHED || (with_transfers && kind_at(d, i) == API_COPY);
        int64_t ns = is_whole ? call_ns(call) : call_wait(d->m, i)->blocked_ns;
        if (ns && (d->group_of[i] != NONE || is_remedys_call(d, i)))
            VEC_PUSH(&held, (struct span){call->start_ns, call->start_ns + ns});
    }
    return held;
}

static void add_host_wait(const struct diagnosis *d, struct analysis *a)
{
    spans waits = held_spans(d, false), held = held_spans(d, true);
    a->host_wait_ns = spans_join(&waits);
    a->overlap_ns = a->gpu_busy_ns;
    spans_join(&held);
    for (uint32_t i = 0; i < held.count; i++)
        a->overlap_ns = max64(0, a->overlap_ns - busy_within(d, held.at[i]));
    free(waits.at);
    free(held.at);
}

static void add_doubts(const struct diagnosis *d, struct analysis *a)
{
    const struct trace *t = d->t;
    const struct model *m = d->m;
    if (a->replay_error_ns > t->end_ns / 50)
        texts_add(&a->doubts,
                  xstrdup("an unchanged replay misses the recorded time by more than 2%"));
    if (m->unexplained_ns > t->end_ns / 20)
        texts_add(&a->doubts, xstrdup("ready work often waited for a GPU that looked free; another "
                                      "process may share it"));
    if (m->free_threads)
        texts_add(&a->doubts,
                  xstrdup("threads ran side by side, and may wait for each other outside CUDA"));
    if (t->uses_mpi || t->rank >= 0)
        texts_add(&a->doubts,
                  xstrdup("ranks wait for each other, which a replay of one cannot see"));
    if (t->dropped_records || m->untimed_work > t->kernel_records / 100)
        texts_add(&a->doubts, xstrdup("some launches have no GPU record"));
}

static void add_notices(const struct diagnosis *d, struct analysis *a)
{
    const struct trace *t = d->t;
    for (uint32_t i = 0; i < t->notices.count; i++)
        texts_add(&a->notices, xstrdup(trace_text(t, t->notices.at[i])));
    if (t->dropped_records)
        texts_add(&a->notices, xstrdup("records were dropped, so waits may be missing"));
    if (d->options->range && !d->judged.count)
        texts_add(&a->notices, xasprintf("no range is named '%s', so the whole run is judged",
                                         d->options->range));
    else if (d->judged.count && !d->options->range)
        texts_add(
            &a->notices,
            xstrdup("only what lies between cudaProfilerStart and cudaProfilerStop is judged"));
    if (!(t->evidence & SHOWS_RESULTS))
        texts_add(&a->notices, xstrdup("it does not say what calls returned, so refused launches "
                                       "and faults cannot show"));
    if (t->own_format && !(t->evidence & SHOWS_CLOCKS))
        texts_add(&a->notices,
                  xstrdup("the program's timers were not seen: LD_PRELOAD did not reach it"));
    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct location *site = &a->findings.at[i].site;
        if (t->own_format && site->module && !site->line && a->findings.at[i].is_shown)
            texts_add(&a->notices, xasprintf("%s has no line numbers; build it with -g, which "
                                             "keeps its speed, and do not strip it",
                                             base_name(site->module)));
    }
}

char *process_text(const struct trace *t)
{
    if (t->rank >= 0)
        return xasprintf("rank %d", t->rank);
    return t->own_format
               ? xasprintf("process %" PRId64, t->pid)
               : xasprintf("process %" PRId64 " of %s", t->pid, base_name(trace_text(t, t->path)));
}

static char *device_text(const struct trace *t)
{
    for (uint32_t i = 0; i < t->devices.count; i++)
        if (t->devices.at[i].name)
            return xstrdup(trace_text(t, t->devices.at[i].name));
    return NULL;
}

static void add_finding(const struct diagnosis *d, uint32_t group, struct analysis *a)
{
    struct finding f;
    describe_group(d, group, &f);
    f.process = xstrdup(a->process);
    a->is_upper_bound |= f.is_upper_bound && f.saving_ns > d->saving_ns / 10;
    VEC_PUSH(&a->findings, f);
}

struct analysis *diagnosis_analysis(const struct diagnosis *d)
{
    const struct trace *t = d->t;
    struct analysis *a = xmalloc(sizeof *a);
    *a = (struct analysis){
        .command = t->command ? xstrdup(trace_text(t, t->command)) : NULL,
        .device = device_text(t),
        .tool = xstrdup(trace_text(t, t->tool)),
        .path = xstrdup(trace_text(t, t->path)),
        .process = process_text(t),
        .processes = 1,
        .all_are_ranks = t->rank >= 0,
        .own_format = t->own_format,
        .pinpointed = t->pinpointed,
        .signal = t->signal,
        .wall_ns = t->end_ns,
        .judged_ns = judged_ns(d),
        .gpu_busy_ns = judged_busy_ns(d),
        .predicted_saving_ns = d->saving_ns,
        .largest_saving_ns = d->saving_ns,
        .wall_after_ns = t->end_ns - d->saving_ns,
        .replay_error_ns = llabs(d->unchanged_ns - t->end_ns),
        .api_calls = t->api_records,
        .kernels = t->kernel_records,
        .dropped = t->dropped_records,
    };
    add_host_wait(d, a);
    a->is_host_bound = d->judged.count && !d->m->untimed_work && t->rank < 0 &&
                       a->gpu_busy_ns + a->predicted_saving_ns < a->judged_ns / 2;
    for (uint32_t i = 0; i < d->groups.count; i++)
        if (group_is_finding(&d->groups.at[i]))
            add_finding(d, i, a);
    analysis_rank(a);
    add_notices(d, a);
    suggest_range(d, a);
    add_doubts(d, a);
    add_strips(d, a);
    if (d->options->charts)
        VEC_PUSH(&a->charts, chart_new(d, a));
    return a;
}
