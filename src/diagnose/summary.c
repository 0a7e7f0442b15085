/* Sums up the diagnosis of one process: the headline's figures, and a finding for each group. */
#include "diagnose/summary.h"

#include <stdlib.h>

#include "diagnose/accounting.h"
#include "diagnose/caveats.h"
#include "diagnose/chart_events.h"
#include "diagnose/digest_sums.h"
#include "diagnose/gather.h"
#include "diagnose/groups.h"
#include "diagnose/queue_advice.h"
#include "diagnose/typical_wait.h"

static int64_t selected_busy_ns(const struct diagnosis *d)
{
    int64_t total_ns = 0;

    if (!d->regions.selected.count)
        return d->t->slice.outline ? busy_within(&d->busy, own_span(d->t)) : d->busy.total_ns;

    for (uint32_t i = 0; i < d->span.count; i++)
        total_ns += busy_within(&d->busy, d->span.at[i]);
    return total_ns;
}

/* When some thread waited for the GPU, and when some thread could do nothing else because of it. A
 * copy's own transfer is no wait, but it keeps the host from working too. */
static void find_blocked_spans(const struct diagnosis *d, spans *waiting, spans *occupied)
{
    for (uint32_t i = 0; i < d->outside_waits.count; i++) {
        const struct outside_wait *wait = &d->outside_waits.at[i];

        if (is_selected_time(&d->regions, call_start_ns(d->m, wait->launch)) &&
            is_own_call(d, wait->launch)) {
            VEC_PUSH(waiting, wait->span);
            VEC_PUSH(occupied, wait->span);
        }
    }

    for (uint32_t i = 0; i < d->t->calls.count; i++) {
        bool is_unfinished = call_at(d, i)->flags & CALL_UNFINISHED;
        bool is_copy = kind_at(d, i) == API_COPY;

        if (!blocked_ns_at(d, i) && !is_unfinished && !is_copy)
            continue;
        if (d->group_of[i] == NONE && !(is_call_of_fix(d, i) && is_own_call(d, i)))
            continue;

        struct span whole = call_span(d->m, i);
        struct span wait = whole;

        if (!is_unfinished)
            wait.end_ns = wait.start_ns + blocked_ns_at(d, i);
        VEC_PUSH(waiting, wait);
        VEC_PUSH(occupied, is_copy ? whole : wait);
    }

    spans_join(waiting);
    spans_join(occupied);
}

static void add_host_time(const struct diagnosis *d, struct analysis *a)
{
    spans waiting = {0};
    spans occupied = {0};

    find_blocked_spans(d, &waiting, &occupied);
    a->host_wait_ns = spans_total_ns(&waiting);

    a->overlap_ns = a->gpu_busy_ns;
    for (uint32_t i = 0; i < occupied.count; i++)
        a->overlap_ns = max64(0, a->overlap_ns - busy_within(&d->busy, occupied.at[i]));

    free(waiting.at);
    free(occupied.at);
}

static void add_findings(const struct diagnosis *d, struct analysis *a)
{
    for (uint32_t i = 0; i < d->groups.count; i++) {
        if (!group_is_finding(&d->groups.at[i]))
            continue;

        struct finding f = gather_finding(d, i);

        VEC_PUSH(&a->findings, f);
    }
    analysis_rank(a);

    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];

        if (f->is_upper_bound && f->saving_ns > d->saving_ns * UPPER_BOUND_PERCENT / 100)
            a->is_upper_bound = true;
    }
}

static char *device_text(const struct trace *t)
{
    for (uint32_t i = 0; i < t->devices.count; i++)
        if (t->devices.at[i].name)
            return xstrdup(trace_text(t, t->devices.at[i].name));
    return NULL;
}

struct analysis *diagnosis_analysis(const struct diagnosis *d)
{
    const struct trace *t = d->t;
    struct analysis *a = xmalloc(sizeof *a);

    *a = (struct analysis){
        .process = process_text(t),
        .command = t->command ? xstrdup(trace_text(t, t->command)) : NULL,
        .device = device_text(t),
        .path = xstrdup(trace_text(t, t->path)),
        .tool = xstrdup(trace_text(t, t->tool)),
        .own_format = t->own_format,
        .gpu_busy_ns = selected_busy_ns(d),
        .steps = gather_steps(d),

        .processes = 1,
        .all_are_ranks = t->rank >= 0,
        .pinpointed = t->pinpointed,
        .signal = t->signal,
        .exit_status = t->exit_status,
        .api_calls = t->api_records,
        .kernels = t->kernel_records,
        .dropped = t->dropped_records,
        .wall_ns = own_time_ns(d),
        .judged_ns = d->regions.selected.count ? span_ns(d) : own_time_ns(d),
        .span_ns = span_ns(d),
        .budget = gather_budget(d),

        .predicted_saving_ns = d->saving_ns,
        .largest_saving_ns = d->saving_ns,
        .wall_after_ns = own_time_ns(d) - d->saving_ns,
        .queue_gain = expect_queue_gain(d),
        .replay_error_ns = llabs(d->unchanged_ns - t->end_ns),
    };

    for (uint32_t i = 0; i < d->idle.uses.count; i++)
        VEC_PUSH(&a->uses, d->idle.uses.at[i]);

    add_host_time(d, a);
    add_findings(d, a);
    advise_queueing(a);
    add_notices(d, a);
    add_doubts(d, a);

    add_excerpts(d, a);
    if (d->options->pictures & PICTURE_DIGEST)
        VEC_PUSH(&a->digests, digest_new(d, a));
    if (d->options->pictures & PICTURE_WHOLE_RUN)
        VEC_PUSH(&a->charts, chart_for_export(d, a));
    return a;
}
