/* The course of a diagnosis: infer, detect, and rate. */
#include "diagnose/diagnose.h"

#include <stdlib.h>

#include "diagnose/gather.h"
#include "diagnose/groups.h"
#include "diagnose/hidden_waits.h"
#include "diagnose/idling.h"
#include "diagnose/savings.h"
#include "diagnose/waits.h"
#include "model/clock_reads.h"
#include "model/segments.h"

static spans find_span(const struct diagnosis *d)
{
    const struct steps *steps = &d->steps;
    spans span = {0};

    for (uint32_t i = 0; i < d->regions.selected.count; i++)
        VEC_PUSH(&span, d->regions.selected.at[i]);
    if (span.count)
        return span;

    if (step_count(steps))
        VEC_PUSH(&span, steps_span(steps));
    else if (d->busy.total_ns)
        VEC_PUSH(&span, busy_bounds(&d->busy));
    else
        VEC_PUSH(&span, (struct span){0, d->t->end_ns});
    return span;
}

static void infer(struct diagnosis *d, struct trace *t)
{
    d->m = model_new(t, &d->options->profile);
    d->first_fault = find_first_fault(t);
    d->sites = (struct sites){
        .t = t,
        .libraries = &d->options->libraries,
        .mine = &d->options->mine,
        .by_stack = xcalloc(t->frames.count, sizeof(struct site)),
    };

    d->busy = busy_find(t);
    d->regions = regions_find(t, d->options->range);
    d->is_timer = find_timer_reads(&d->sites);
    d->needs = needs_find(d->m, &d->sites, d->is_timer, d->first_fault);
    d->outside_waits = find_outside_waits(d->m, &d->sites, d->first_fault);

    d->stops = stops_find(t);
    d->steps = steps_find(d->m, &d->sites, &d->regions, d->first_fault);
    d->span = find_span(d);
    segments_find(d->m, &d->sites, &d->steps, &d->span, &d->outside_waits);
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
    find_hidden_waits(d);
    run_detectors(d, PHASE_AFTER_HIDDEN_WAITS);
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
    struct diagnosis *d = xcalloc(1, sizeof *d);

    d->t = t;
    d->options = options;

    infer(d, t);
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
    free(d->replays_ns.at);
    map_free(&d->replay_index);

    idle_time_free(&d->idle);
    free(d->span.at);
    steps_free(&d->steps);
    stops_free(&d->stops);
    free(d->outside_waits.at);
    needs_free(&d->needs);
    free(d->is_timer);
    regions_free(&d->regions);
    busy_free(&d->busy);
    free(d->sites.by_stack);
    model_free(d->m);
    free(d);
}
