/* The course of a diagnosis: infer, detect, and rate. */
#include "diagnose/diagnose.h"

#include <stdlib.h>

#include "base/progress.h"
#include "diagnose/gather.h"
#include "diagnose/groups.h"
#include "diagnose/hidden_waits.h"
#include "diagnose/idling.h"
#include "diagnose/library_set_up.h"
#include "diagnose/objects.h"
#include "diagnose/replays.h"
#include "diagnose/savings.h"
#include "diagnose/waits.h"
#include "model/clock_reads.h"
#include "model/segments.h"

/* An idle GPU starts work far sooner after its call. */
#define MAX_FIRST_LATENCY_NS (1 * MS)

/* Work that was queued during a pause has no record. If the first recorded work had to wait, it was
 * for such work, and the time until then must not pass for idle. */
static int64_t gpu_is_seen_from_ns(const struct diagnosis *d)
{
    const struct trace *t = d->t;
    if (t->evidence & SHOWS_START || t->slice.has_before || !d->busy.stretches.count)
        return 0;

    const struct op *first = &t->ops.at[d->busy.stretches.at[0].first_op];
    const struct call *call = call_at(d, first->call);
    bool has_waited = first->start_ns - call->start_ns > MAX_FIRST_LATENCY_NS;

    return has_waited && !(call->flags & CALL_LOADED) ? first->start_ns : 0;
}

/* A run without a loop is judged from its first work to its last, which other slices may hold. */
static struct span span_of_work(const struct diagnosis *d)
{
    const struct trace_slice *slice = &d->t->slice;
    struct span all = {0, d->t->end_ns};
    bool has_work_before = false;
    bool has_work_after = false;

    if (slice->outline && slice->outline->submissions.count) {
        struct recurrence seen = slice->outline->submissions;

        has_work_before = slice->has_before && seen.first_ns < slice->offset_ns;
        has_work_after = slice->has_after && seen.last_ns >= slice->offset_ns + slice->own_end_ns;
        if (!d->busy.total_ns && !(has_work_before && has_work_after))
            return (struct span){0};
    }
    if (!d->busy.total_ns)
        return all;

    struct span work = busy_bounds(&d->busy);
    return (struct span){has_work_before ? all.start_ns : work.start_ns,
                         has_work_after ? all.end_ns : work.end_ns};
}

/* Before it is cut to a slice's own time. */
static struct span unselected_span(const struct diagnosis *d)
{
    if (d->t->slice.outline && d->options->run->loop.key)
        return d->steps.extent;
    if (step_count(&d->steps))
        return steps_span(&d->steps);
    return span_of_work(d);
}

/* Only a slice's span can be empty. It is then one stretch of no length. */
static void add_to_span(const struct diagnosis *d, spans *span, struct span part)
{
    const struct trace_slice *slice = &d->t->slice;

    if (slice->has_before)
        part.start_ns = max64(part.start_ns, slice->own_start_ns);
    if (slice->has_after)
        part.end_ns = min64(part.end_ns, slice->own_end_ns);
    if (!slice->outline || part.end_ns > part.start_ns)
        VEC_PUSH(span, part);
}

static spans find_span(const struct diagnosis *d)
{
    spans span = {0};

    for (uint32_t i = 0; i < d->regions.selected.count; i++) {
        struct span part = d->regions.selected.at[i];
        int64_t seen_from_ns = gpu_is_seen_from_ns(d);

        if (seen_from_ns < part.end_ns)
            part.start_ns = max64(part.start_ns, seen_from_ns);
        add_to_span(d, &span, part);
    }
    if (!d->regions.selected.count)
        add_to_span(d, &span, unselected_span(d));

    if (!span.count)
        VEC_PUSH(&span, (struct span){0});
    return span;
}

struct diagnosis *diagnosis_begin(struct trace *t, const struct diagnose_options *options)
{
    struct diagnosis *d = xcalloc(1, sizeof *d);

    /* Slices are counted instead. */
    if (!t->slice.outline)
        progress_show("analysing", trace_text(t, t->path), 0, 0);

    d->t = t;
    d->options = options;
    d->m = model_new(t, &d->options->profile);
    d->first_fault = find_first_fault(t);
    d->sites = sites_new(t, &d->options->libraries, &d->options->mine);
    d->regions = regions_find(t, d->options->range);
    return d;
}

static void infer(struct diagnosis *d)
{
    const struct trace *t = d->t;
    const struct run_facts *run = d->options->run;

    d->busy = busy_find(t);
    d->is_timer = find_timer_reads(&d->sites);
    d->needs = needs_find(d->m, &d->sites, d->is_timer, d->first_fault);
    d->outside_waits = find_outside_waits(d->m, &d->sites, d->first_fault);
    d->set_up_frees = find_set_up_frees(d);

    d->stops = stops_find(t);
    if (t->slice.outline) {
        line_needs_apply(&run->lines, d->m, &d->sites, &d->needs);
        d->steps = steps_of_slice(d->m, &d->sites, &d->regions, d->first_fault, &run->loop);
    } else {
        d->steps = steps_find(d->m, &d->sites, &d->regions, d->first_fault);
    }

    d->span = find_span(d);
    segments_find(d->m, &d->sites, &d->steps, &d->span, &d->outside_waits,
                  run ? &run->pauses : NULL);
    if (run)
        blame_blocks_of(&run->host_lines, &d->m->segments, &d->sites);
}

static void run_detectors(struct diagnosis *d, enum phase phase)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct cause_info *info = cause_info(cause);

        if (info->detect && info->phase == phase)
            info->detect(d);
    }
}

static void detect(struct diagnosis *d)
{
    d->group_of = new_indices(d->t->calls.count);
    d->fix_of = new_indices(d->t->calls.count);
    d->fix_of_segment = new_indices(d->m->segments.list.count);

    run_detectors(d, PHASE_BEFORE_WAITS);
    detect_waits(d);
    run_detectors(d, PHASE_AFTER_WAITS);
    fix_lead_in(d);
    find_hidden_waits(d);
    run_detectors(d, PHASE_AFTER_HIDDEN_WAITS);
    join_groups_by_object(d);
    replay_without_profiler(d);
    tally_idle_time(d);
    run_detectors(d, PHASE_AFTER_IDLE_TIME);
    tallies_finish(d);
}

/* What is suppressed stays in the program, so every replay must keep its wait. */
static void skip_suppressed_fixes(struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->groups.count; i++) {
        struct group *g = &d->groups.at[i];

        if (g->edit == EDIT_NONE)
            continue;

        struct finding f = gather_finding(d, i);

        if (suppressions_reason(d->options->suppressions, &f)) {
            g->skipped_edit = g->edit;
            g->edit = EDIT_NONE;
        }
        finding_free(&f);
    }
}

struct diagnosis *diagnosis_new(struct trace *t, const struct diagnose_options *options)
{
    struct diagnosis *d = diagnosis_begin(t, options);

    infer(d);
    detect(d);
    if (options->suppressions)
        skip_suppressed_fixes(d);
    find_savings(d);
    return d;
}

void diagnosis_free(struct diagnosis *d)
{
    if (!d)
        return;

    groups_free(d);
    free(d->refuted.at);
    free(d->site_verdicts.at);
    free(d->replays_ns.at);
    map_free(&d->replay_index);

    idle_time_free(&d->idle);
    free(d->span.at);
    steps_free(&d->steps);
    stops_free(&d->stops);
    map_free(&d->set_up_frees);
    free(d->outside_waits.at);
    needs_free(&d->needs);
    free(d->is_timer);
    regions_free(&d->regions);
    busy_free(&d->busy);
    free(d->sites.by_stack);
    model_free(d->m);
    free(d);
}
