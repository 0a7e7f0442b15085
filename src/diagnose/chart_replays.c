/* Replays a run with fixes, and moves each event of its chart accordingly. Unlike the replays that
 * rate a fix, these keep the recorder's own cost, so that only the fix sets two runs apart. */
#include "diagnose/chart_replays.h"

#include <stdlib.h>
#include <string.h>

#include "diagnose/replays.h"
#include "diagnose/waits.h"

/* A replayed run takes as much time and memory as the recorded one, so a large trace gets fewer. */
enum {
    PREDICTED_EVENTS = 3000000, /* in all such runs together: about a second, and 70 MB */
    MIN_PREDICTED = 3,          /* the findings that a user looks at first */
    MAX_PREDICTED = 24,         /* three times as many as the terminal shows */
};

/* One replay. */
struct replayed {
    const struct diagnosis *d;
    const uint8_t *edits; /* by group: enum replay_edit */
    struct timeline timeline;
    int64_t end_ns;
};

static bool is_fixed(const struct replayed *r, uint32_t group)
{
    return group != NONE && r->edits[group] != EDIT_NONE;
}

static struct event_times call_times(const struct replayed *r, uint32_t call)
{
    const struct diagnosis *d = r->d;
    struct event_times times = {
        .start_ns = r->timeline.call_start_ns[call],
        .end_ns = r->timeline.call_end_ns[call],
    };

    /* A call's own work is no wait, unless its cause loses the whole call and is not fixed. */
    int64_t own_ns = call_duration_ns(d->m, call) - blocked_ns_at(d, call);
    if (is_lost_whole(d, call) && !is_fixed(r, d->fix_of[call]))
        own_ns = 0;

    times.waited_ns = times.end_ns - times.start_ns - own_ns;
    return times;
}

/* The ops of one launch, such as a graph's, keep their places within its node. */
static struct event_times op_times(const struct replayed *r, uint32_t call,
                                   const struct event_times *recorded)
{
    const struct model *m = r->d->m;
    uint32_t id = m->work_of[call];

    /* An op for which the model has no node moves with its call. */
    if (id == NONE) {
        int64_t shift_ns = r->timeline.call_start_ns[call] - call_start_ns(m, call);

        return (struct event_times){
            .start_ns = recorded->start_ns + shift_ns,
            .end_ns = recorded->end_ns + shift_ns,
        };
    }

    const struct node *node = &m->nodes.at[id];
    int64_t start_ns = r->timeline.node_start_ns[id];
    int64_t end_ns = r->timeline.node_end_ns[id];
    double scale = (double)(end_ns - start_ns) / (double)max64(1, node->end_ns - node->start_ns);

    return (struct event_times){
        .start_ns = start_ns + (int64_t)((double)(recorded->start_ns - node->start_ns) * scale),
        .end_ns = end_ns - (int64_t)((double)(node->end_ns - recorded->end_ns) * scale),
    };
}

static struct event_times untimed_times(const struct replayed *r, const struct event_source *source,
                                        const struct event_times *recorded)
{
    uint32_t id = r->d->m->work_of[source->call];
    struct event_times times = {
        .start_ns = r->timeline.node_start_ns[id],
        .end_ns = r->timeline.node_end_ns[id],
    };

    /* An event that outlasts its node was stretched to the end of a wait, or of the run. */
    if (recorded->end_ns <= r->d->m->nodes.at[id].end_ns)
        return times;

    if (source->untimed.ending_call == NONE)
        times.end_ns = r->end_ns;
    else
        times.end_ns = r->timeline.call_end_ns[source->untimed.ending_call];
    return times;
}

static struct event_times delay_times(const struct replayed *r, const struct event_source *source)
{
    const struct timeline *timeline = &r->timeline;
    uint32_t id = r->d->m->work_of[source->call];
    uint32_t before = r->d->m->nodes.at[id].before;

    int64_t end_ns = min64(timeline->node_start_ns[id], timeline->node_end_ns[source->delay.by]);
    int64_t start_ns = timeline->call_end_ns[source->call];
    if (before != NONE)
        start_ns = max64(start_ns, timeline->node_end_ns[before]);

    /* A delay that is gone keeps its event, with no length. */
    if (is_fixed(r, source->delay.group) || start_ns > end_ns)
        start_ns = end_ns;

    return (struct event_times){
        .start_ns = start_ns,
        .end_ns = end_ns,
        .waited_ns = end_ns - start_ns,
    };
}

/* Segments keep their place within their pause, whatever its new length. */
static struct event_times segment_times(const struct replayed *r, const struct event_source *source,
                                        const struct event_times *recorded)
{
    uint32_t before = source->segments.before;
    struct span was = {.end_ns = call_start_ns(r->d->m, source->call)};
    struct span is = {.end_ns = r->timeline.call_start_ns[source->call]};

    if (before != NONE) {
        was.start_ns = call_at(r->d, before)->end_ns;
        is.start_ns = r->timeline.call_end_ns[before];
    }

    double scale = (double)(is.end_ns - is.start_ns) / (double)max64(1, was.end_ns - was.start_ns);
    int64_t start_ns = is.start_ns + (int64_t)((double)(recorded->start_ns - was.start_ns) * scale);
    int64_t ns = (int64_t)((double)recorded->waited_ns * scale);

    if (is_fixed(r, source->segments.group))
        ns = 0;
    return (struct event_times){.start_ns = start_ns, .end_ns = start_ns + ns, .waited_ns = ns};
}

static struct event_times replayed_times(const struct replayed *r,
                                         const struct event_source *source,
                                         const struct event_times *recorded)
{
    if (source->call == NONE)
        return *recorded;

    switch (source->kind) {
    case SUBJECT_CALL:
        return call_times(r, source->call);
    case SUBJECT_SEGMENTS:
        return segment_times(r, source, recorded);
    case SUBJECT_UNTIMED:
        return untimed_times(r, source, recorded);
    case SUBJECT_STREAM_DELAY:
        return delay_times(r, source);
    default:
        return op_times(r, source->call, recorded);
    }
}

static bool is_timed_work(const struct event_source *source)
{
    return source->kind == SUBJECT_KERNEL || source->kind == SUBJECT_COPY ||
           source->kind == SUBJECT_MEMSET;
}

/* A replay reaches a clip sooner by all that it has gained before. So the clip's events are moved
 * to where its first work starts as recorded, and its gain is that of its last work. */
static void line_up(const struct chart *c, const struct event_source *sources,
                    struct chart_run *run)
{
    const struct event_times *recorded = c->runs.at[RECORDED_RUN].times;
    uint32_t first = NONE;
    uint32_t last = NONE;

    for (uint32_t event = 0; event < c->events.count; event++) {
        if (!is_timed_work(&sources[event]))
            continue;
        if (first == NONE || recorded[event].start_ns < recorded[first].start_ns)
            first = event;
        if (last == NONE || recorded[event].end_ns > recorded[last].end_ns)
            last = event;
    }

    int64_t shift_ns = first == NONE ? 0 : recorded[first].start_ns - run->times[first].start_ns;

    for (uint32_t event = 0; event < c->events.count; event++) {
        if (sources[event].call != NONE) {
            run->times[event].start_ns += shift_ns;
            run->times[event].end_ns += shift_ns;
        }
    }

    run->gain_ns = last == NONE ? 0 : max64(0, recorded[last].end_ns - run->times[last].end_ns);
    run->end_ns = max64(c->span.start_ns, c->span.end_ns - run->gain_ns);
}

/* Returns the index of the new run. */
static uint32_t add_run(const struct diagnosis *d, struct chart *c,
                        const struct event_source *sources, const uint8_t *edits)
{
    struct replayed r = {.d = d, .edits = edits};
    struct scenario scenario = scenario_of(d, edits);

    r.end_ns = replay(d->m, &scenario, &r.timeline);

    struct chart_run run = {
        .times = xcalloc(c->events.count, sizeof *run.times),
        .end_ns = r.end_ns,
        .gain_ns = max64(0, d->unchanged_ns - r.end_ns),
    };
    for (uint32_t group = 0; group < d->groups.count; group++)
        if (is_fixed(&r, group))
            run.fixes++;

    const struct event_times *recorded = c->runs.at[RECORDED_RUN].times;
    for (uint32_t event = 0; event < c->events.count; event++)
        run.times[event] = replayed_times(&r, &sources[event], &recorded[event]);

    if (!c->is_whole)
        line_up(c, sources, &run);
    timeline_free(&r.timeline);
    return VEC_PUSH(&c->runs, run);
}

static bool are_all_fixes(const struct diagnosis *d, const uint8_t *edits)
{
    uint8_t *all = xmalloc(d->groups.count);

    choose_all_fixes(d, all);

    bool is_same = memcmp(all, edits, d->groups.count) == 0;

    free(all);
    return is_same;
}

uint32_t max_predicted_runs(uint64_t events)
{
    int64_t affordable = PREDICTED_EVENTS / ((int64_t)events + 1);

    return (uint32_t)min64(MAX_PREDICTED, max64(MIN_PREDICTED, affordable));
}

void add_replayed_runs(const struct diagnosis *d, struct chart *c,
                       const struct event_source *sources)
{
    c->max_predicted =
        max_predicted_runs(c->events.count * (uint64_t)max64(1, d->options->processes));
    if (!has_fix(d))
        return;

    uint8_t *edits = xcalloc(d->groups.count, sizeof *edits);
    choose_all_fixes(d, edits);
    c->all_fixed_run = add_run(d, c, sources, edits);

    uint32_t predicted = 0;
    for (uint32_t i = 0; i < c->findings.count && predicted < c->max_predicted; i++) {
        struct chart_finding *f = &c->findings.at[i];
        if (d->groups.at[f->group].edit == EDIT_NONE || f->typical_event == NONE)
            continue;

        /* A fix that pays only together with others is shown with those. */
        choose_problem(d, f->group, edits);
        if (!are_all_fixes(d, edits))
            f->run = add_run(d, c, sources, edits);
        else
            f->run = c->all_fixed_run;
        predicted++;
    }
    free(edits);
}
