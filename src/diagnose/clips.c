/* The size of a clip is counted in calls, each with its share of the trace's other events. */
#include "diagnose/clips.h"

#include <stdlib.h>

#include "diagnose/causes/default_stream.h"
#include "diagnose/chart_events.h"
#include "diagnose/typical_wait.h"
#include "model/pauses.h"

/* With its frames, gaps and predicted runs, an event takes about 12 bytes of the page. */
enum {
    PROCESS_EVENTS = 200000,
    JOB_EVENTS = 600000,
    MIN_PROCESS_EVENTS = 4000, /* a step of a small model, in a job of hundreds of ranks */
};

/* The typical step may take a half of the allowance. Its neighbours, and each other clip, stay
 * within a twentieth. */
enum { TYPICAL_PARTS = 2, CLIP_PARTS = 20 };
/* So many steps on either side show what is usual. */
enum { MAX_NEIGHBOURS = 4 };
/* Half as many again as the terminal shows. */
enum { MAX_CLIPPED_FINDINGS = 12 };
/* The earliest step this close to the median is typical: the findings' occurrences are early too.
 */
enum { MAX_TYPICAL_DEVIATION_PERCENT = 1 };

struct picker {
    const struct diagnosis *d;
    uint32_t calls; /* that the allowance stands for */
    VEC(struct chart_request) requests;
};

uint32_t clip_allowance(uint32_t processes)
{
    return (uint32_t)max64(MIN_PROCESS_EVENTS,
                           min64(PROCESS_EVENTS, JOB_EVENTS / max64(1, processes)));
}

static int64_t deviation_ns(const struct steps *steps, uint32_t step)
{
    return llabs(length_ns(step_span(steps, step)) - steps->median_ns);
}

/* NONE if there is no loop. If there are others, two steps are passed over: the first, which the
 * host begins with no lead over the GPU, and the last, which lacks the way to the next. */
static uint32_t typical_step(const struct steps *steps)
{
    uint32_t best = NONE;
    uint32_t passed_over = step_count(steps) > 2;

    for (uint32_t step = passed_over; step + passed_over < step_count(steps); step++) {
        if (best == NONE || deviation_ns(steps, step) < deviation_ns(steps, best))
            best = step;
        if (deviation_ns(steps, best) * 100 <= steps->median_ns * MAX_TYPICAL_DEVIATION_PERCENT)
            break;
    }
    return best;
}

static uint32_t first_call_from(const struct trace *t, int64_t ns)
{
    return VEC_BELOW(&t->calls, start_ns, ns);
}

static uint32_t calls_in(const struct trace *t, struct span span)
{
    return first_call_from(t, span.end_ns) - first_call_from(t, span.start_ns);
}

/* Its beginning, with no more than so many calls. */
static struct span cut_to(const struct trace *t, struct span span, uint32_t calls)
{
    if (calls_in(t, span) > calls)
        span.end_ns = t->calls.at[first_call_from(t, span.start_ns) + calls].start_ns;
    return span;
}

/* A step, with as many of its neighbours as fit. */
static struct span around_step(const struct picker *p, uint32_t step, uint32_t max_calls)
{
    const struct steps *steps = &p->d->steps;
    struct span span = step_span(steps, step);

    for (int64_t reach = 1; reach <= MAX_NEIGHBOURS; reach++) {
        struct span wider = {steps->bounds_ns.at[max64(0, step - reach)],
                             steps->bounds_ns.at[min64(step_count(steps), step + 1 + reach)]};

        if (calls_in(p->d->t, wider) > p->calls / CLIP_PARTS)
            break;
        span = wider;
    }
    return cut_to(p->d->t, span, max_calls);
}

/* A call with the pause before it and its work, and as many calls on either side as fit. */
static struct span around_call(const struct picker *p, uint32_t call)
{
    const struct trace *t = p->d->t;
    const struct node *work = call_work(p->d->m, call);
    int64_t reach = max64(1, p->calls / CLIP_PARTS / 2);
    struct span span = {
        .start_ns = call < reach ? 0 : t->calls.at[call - reach].start_ns,
        .end_ns = call + reach < t->calls.count ? t->calls.at[call + reach].end_ns : t->end_ns,
    };

    /* In a slice's margins no call has a finding, or a fix. */
    span = intersection(span, own_span(t));
    span.start_ns = min64(span.start_ns, t->calls.at[call].start_ns);
    span.end_ns = max64(span.end_ns, t->calls.at[call].end_ns);
    if (work)
        span.end_ns = max64(span.end_ns, work->end_ns);
    return span;
}

/* The clip that has all of `needed`; if none has, a new one of `wanted`. */
static struct chart_request *clip_with(struct picker *p, struct span needed, struct span wanted)
{
    for (uint32_t i = 0; i < p->requests.count; i++) {
        struct span span = p->requests.at[i].span;

        if (span.start_ns <= needed.start_ns && needed.end_ns <= span.end_ns)
            return &p->requests.at[i];
    }

    VEC_PUSH(&p->requests, (struct chart_request){.span = wanted, .typical_step = NONE});
    return &p->requests.at[p->requests.count - 1];
}

/* A run without a loop is shown by the middle of its span. */
static void pick_typical(struct picker *p)
{
    const struct diagnosis *d = p->d;
    struct chart_request request = {.typical_step = typical_step(&d->steps), .predicts = true};
    struct span all = spans_bounds(&d->span);

    if (request.typical_step != NONE) {
        request.span = around_step(p, request.typical_step, p->calls / TYPICAL_PARTS);
    } else {
        uint32_t middle = first_call_from(d->t, all.start_ns) + calls_in(d->t, all) / 2;

        request.span = around_call(p, (uint32_t)min64(middle, d->t->calls.count - 1));
    }
    VEC_PUSH(&p->requests, request);
}

static void pick_slow_steps(struct picker *p)
{
    const struct diagnosis *d = p->d;

    for (uint32_t i = 0; i < d->idle.slow_steps.count; i++) {
        uint32_t step = d->idle.slow_steps.at[i].step;
        struct span span = step_span(&d->steps, step);
        struct chart_request *clip =
            clip_with(p, span, around_step(p, step, p->calls / CLIP_PARTS));

        clip->slow_step_ns = max64(clip->slow_step_ns, length_ns(span));
    }
}

static void pick_findings(struct picker *p, const struct analysis *a, const uint32_t *typical)
{
    const struct diagnosis *d = p->d;
    struct pauses pauses = pauses_new(d->m);

    for (uint32_t i = 0; i < min64(a->findings.count, MAX_CLIPPED_FINDINGS); i++) {
        const struct finding *f = &a->findings.at[i];
        uint32_t call = typical[f->group];

        if (has_trait(f->cause, TRAIT_DELAYS_STREAMS))
            call = delayed_launch(&d->groups.at[f->group]);

        struct span needed = call_span(d->m, call);

        if (d->groups.at[f->group].worst.is_between_calls)
            needed.start_ns = pause_before(&pauses, call).span.start_ns;

        struct span wanted = around_call(p, call);

        wanted.start_ns = min64(wanted.start_ns, needed.start_ns);
        clip_with(p, needed, wanted)->predicts |= f->promises_saving;
    }
    pauses_free(&pauses);
}

chart_list clips_of(const struct diagnosis *d, const struct analysis *a)
{
    const struct trace *t = d->t;
    uint64_t events = (uint64_t)t->calls.count + t->ops.count + t->samples.count + t->ranges.count;
    uint64_t allowance = clip_allowance(d->options->processes);
    struct picker p = {.d = d, .calls = (uint32_t)(allowance * t->calls.count / (events + 1))};
    uint32_t *typical = typical_calls(d);

    if (!t->slice.outline && (events <= allowance || !t->calls.count)) {
        struct chart_request whole = whole_run(d);

        whole.typical_step = typical_step(&d->steps);
        whole.predicts = true;
        VEC_PUSH(&p.requests, whole);
    } else if (t->calls.count) {
        pick_typical(&p);
        pick_slow_steps(&p);
        pick_findings(&p, a, typical);
    }

    chart_list clips = {0};

    for (uint32_t i = 0; i < p.requests.count; i++) {
        struct chart *clip = chart_new(d, a, &p.requests.at[i], typical);

        VEC_PUSH(&clips, clip);
    }

    free(typical);
    free(p.requests.at);
    return clips;
}

/* A clip with a step comes before one without. */
static bool is_more_typical(const struct chart *a, const struct chart *b)
{
    if (a->typical_step == NONE || b->typical_step == NONE)
        return a->typical_step != NONE;
    return a->typical_deviation_ns < b->typical_deviation_ns;
}

static void move_typical_to_front(chart_list *clips)
{
    for (uint32_t i = 1; i < clips->count; i++) {
        struct chart *other = clips->at[i];

        if (is_more_typical(other, clips->at[0])) {
            clips->at[i] = clips->at[0];
            clips->at[0] = other;
        }
        clips->at[i]->typical_step = NONE;
    }
}

static int64_t loss_ns(const struct chart_finding *f)
{
    return f->blocked_ns + f->saving_ns;
}

/* Each finding keeps its typical event only in the clip of the slice in which it is worst. */
static void keep_worst_occurrences(const chart_list *clips)
{
    VEC(struct chart_finding *) best = {0};
    struct map index = {0};

    for (uint32_t i = 0; i < clips->count; i++) {
        for (uint32_t n = 0; n < clips->at[i]->findings.count; n++) {
            struct chart_finding *f = &clips->at[i]->findings.at[n];
            uint32_t at = map_get(&index, f->identity);

            if (f->typical_event == NONE)
                continue;

            if (at == NONE) {
                map_set(&index, f->identity, VEC_PUSH(&best, f));
            } else if (loss_ns(f) > loss_ns(best.at[at])) {
                best.at[at]->typical_event = NONE;
                best.at[at] = f;
            } else {
                f->typical_event = NONE;
            }
        }
    }

    free(best.at);
    map_free(&index);
}

static bool has_purpose(const chart_list *clips, uint32_t index)
{
    const struct chart *c = clips->at[index];
    uint32_t slower = 0;

    for (uint32_t i = 0; i < c->findings.count; i++)
        if (c->findings.at[i].typical_event != NONE)
            return true;

    for (uint32_t i = 0; i < clips->count; i++)
        slower += clips->at[i]->slow_step_ns > c->slow_step_ns ||
                  (clips->at[i]->slow_step_ns == c->slow_step_ns && i < index);
    return index == 0 || (c->slow_step_ns && slower < MAX_OUTLIERS);
}

void keep_best_clips(chart_list *clips)
{
    chart_list kept = {0};
    chart_list dropped = {0};

    move_typical_to_front(clips);
    keep_worst_occurrences(clips);
    for (uint32_t i = 0; i < clips->count; i++) {
        chart_list *list = has_purpose(clips, i) ? &kept : &dropped;

        VEC_PUSH(list, clips->at[i]);
    }

    charts_free(&dropped);
    free(clips->at);
    *clips = kept;
}
