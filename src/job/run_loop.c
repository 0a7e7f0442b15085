/* A slice in the middle of the run shows which loop there is, and the outline whether it holds
 * enough of the run. The slices in which it begins then show where its warm-up ends. */
#include "job/run_loop.h"

#include <math.h>
#include <stdlib.h>

#include "diagnose/diagnose.h"
#include "diagnose/diagnosis.h"
#include "model/marked_loop.h"
#include "model/repeated_loop.h"

/* In quarters of the run, or of its selected part. The first may hit another phase. */
static const uint32_t preview_places[] = {2, 1, 3};

/* With fewer rounds than this in a slice, it is chance which statement seems to begin them. The
 * loop is then sought in so many slices as one, which take about half the memory of a whole trace.
 */
enum { MIN_PREVIEWED_ROUNDS = 10, WIDE_PREVIEW_SLICES = 5 };

/* A smaller change of the span is not worth going through the slices again. */
enum { MIN_REVISED_PERCENT = 1 };

/* Warm-up that goes on for longer than so many slices is the run itself. */
enum { MAX_WARM_UP_SLICES = 16 };

/* A loop that a slice shows, and the percentage of the run in its rounds. All zero if none. */
struct candidate {
    struct run_loop loop;
    double percent;
    bool holds_most_calls;
    uint32_t slice, rounds; /* which has shown it, and how many it has */
};

struct search {
    struct slices *all;
    const struct diagnose_options *options;
    struct recurrence selection; /* when the selected parts of the run begin */

    /* As in a whole trace, the second counts only if the first leaves out most of the run. */
    struct candidate best, best_among_phases;
};

/* What a script does before it first uses the GPU, such as its imports, is no part of this. */
static int64_t working_ns(const struct outline *outline)
{
    return max64(1, outline->submissions.last_ns - outline->submissions.first_ns);
}

/* By its calls or by its time. What the user has marked or selected needs no share. */
static struct candidate rate_loop(const struct diagnosis *d, const struct steps *steps,
                                  const struct loop *loop)
{
    if (d->regions.selected.count || loop->call == NONE)
        return (struct candidate){.percent = 100, .holds_most_calls = true};

    const struct outline *outline = d->t->slice.outline;
    struct span span = steps_span(steps);
    uint32_t first = VEC_BELOW(&d->t->calls, start_ns, span.start_ns);
    uint32_t end = VEC_BELOW(&d->t->calls, start_ns, span.end_ns);
    uint32_t submissions = 0;

    for (uint32_t i = first; i < end; i++)
        submissions += is_submission(kind_at(d, i));

    /* Setting up may make most of all calls, and an autotuner most of those that submit work. */
    double of_calls = fmax((end - first) / (double)outline->calls,
                           submissions / (double)max_unsigned(1, outline->submissions.count));
    double of_time = (double)(span.end_ns - span.start_ns) / (double)working_ns(outline);

    return (struct candidate){
        .percent = fmax(of_calls, of_time) * loop->scale * 100,
        .holds_most_calls = of_calls * loop->scale * 100 >= MIN_LOOP_PERCENT,
    };
}

static void look_for_loop(const struct diagnosis *d, uint32_t slice, bool among_phases,
                          struct candidate *best)
{
    struct loop loop;
    struct steps steps =
        steps_search(d->m, &d->sites, &d->regions, d->first_fault, among_phases, &loop);
    struct candidate found =
        step_count(&steps) ? rate_loop(d, &steps, &loop) : (struct candidate){0};

    if (found.percent > best->percent || (found.holds_most_calls && !best->holds_most_calls)) {
        *best = found;
        best->slice = slice;
        best->rounds = step_count(&steps) + steps.warm_up;
        best->loop = (struct run_loop){
            .is_marked = loop.call == NONE,
            .is_among_phases = among_phases,
            .key = loop.key,
            .round_length = loop.round_length,
            .seen = loop.call == NONE ? marked_recurrence(d->t, loop.key) : loop.seen,
            .median_ns = steps.median_ns,
        };
    }
    steps_free(&steps);
}

/* As in a whole trace, the phases that interrupt a loop lie inside its steps, and count for it. */
static bool is_main_loop(const struct slices *all, const struct candidate *c)
{
    int64_t reach_ns = c->loop.seen.last_ns - c->loop.seen.first_ns;
    bool reaches_over_run = reach_ns >= working_ns(&all->outline) / 100 * MIN_LOOP_PERCENT;

    return c->percent >= (reaches_over_run ? MIN_PHASE_PERCENT : MIN_LOOP_PERCENT);
}

static void preview(struct search *s, uint32_t first, uint32_t last)
{
    struct trace *t = slices_preview(s->all, first, last);
    struct diagnosis *d = diagnosis_begin(t, s->options);

    s->selection = selection_recurrence(t, s->options->range);
    look_for_loop(d, first, false, &s->best);
    if (!s->best.holds_most_calls)
        look_for_loop(d, first, true, &s->best_among_phases);

    diagnosis_free(d);
    trace_close(t);
}

/* All zero if there is none. */
static struct candidate main_loop(const struct search *s)
{
    bool is_plain = is_main_loop(s->all, &s->best);
    bool is_among_phases = is_main_loop(s->all, &s->best_among_phases);

    if (is_plain && (s->best.holds_most_calls || !is_among_phases ||
                     s->best.percent >= s->best_among_phases.percent))
        return s->best;
    if (is_among_phases)
        return s->best_among_phases;
    return (struct candidate){0};
}

/* Around the slice that has shown the loop, or else around `middle`. */
static struct candidate look_wider(struct search *s, struct candidate narrow, uint32_t middle)
{
    int64_t count = slices_count(s->all);
    int64_t around = narrow.loop.key ? narrow.slice : middle;
    int64_t first = max64(0, min64(around - WIDE_PREVIEW_SLICES / 2, count - WIDE_PREVIEW_SLICES));

    s->best = s->best_among_phases = (struct candidate){0};
    preview(s, (uint32_t)first, (uint32_t)min64(first + WIDE_PREVIEW_SLICES, count) - 1);
    return main_loop(s).loop.key ? main_loop(s) : narrow;
}

static struct run_loop choose_loop(struct search *s)
{
    uint32_t first = 0;
    uint32_t count = slices_count(s->all);

    preview(s, count / 2, count / 2);
    if (s->selection.count) {
        first = slice_at(s->all, s->selection.first_ns);
        count = (uint32_t)min64(count, slice_at(s->all, s->selection.last_ns) + 3) - first;
    }

    for (uint32_t i = !s->selection.count;
         !s->best.holds_most_calls && i < COUNT_OF(preview_places); i++) {
        uint32_t index = first + count * preview_places[i] / 4;

        preview(s, index, index);
    }

    struct candidate found = main_loop(s);

    if (found.rounds < MIN_PREVIEWED_ROUNDS)
        found = look_wider(s, found, first + count / 2);
    return found.loop;
}

/* Appends, in the run's time, where the slice's own steps begin. */
static void add_step_starts(struct trace *t, const struct diagnose_options *options,
                            struct run_loop *loop)
{
    struct diagnosis *d = diagnosis_begin(t, options);
    struct run_loop without_warm_up = *loop;

    without_warm_up.start_ns = 0;
    d->steps = steps_of_slice(d->m, &d->sites, &d->regions, d->first_fault, &without_warm_up);

    if (d->steps.bounds_ns.count && d->steps.call != NONE && !loop->first_starts_ns.count)
        loop->queued_ns = d->steps.bounds_ns.at[0] - call_at(d, d->steps.call)->start_ns;
    for (uint32_t i = 0; i < step_count(&d->steps) + d->steps.is_open; i++)
        VEC_PUSH(&loop->first_starts_ns, t->slice.offset_ns + d->steps.bounds_ns.at[i]);
    diagnosis_free(d);
}

/* Sets `start_ns` by the first steps. False if those are too few to tell. */
static bool end_warm_up(struct run_loop *loop)
{
    struct steps steps = {.bounds_ns = loop->first_starts_ns, .median_ns = loop->median_ns};
    bool is_settled;
    uint32_t warm_up = warm_up_of(&steps, loop->seen.count, &is_settled);

    if (!steps.bounds_ns.count)
        return false;

    loop->start_ns = steps.bounds_ns.at[warm_up];
    return is_settled;
}

static void find_warm_up(struct slices *all, const struct diagnose_options *options,
                         struct run_loop *loop, int64_t from_ns)
{
    uint32_t first = slice_at(all, from_ns);
    uint32_t end = (uint32_t)min64(slices_count(all), first + MAX_WARM_UP_SLICES);

    loop->start_ns = from_ns;
    for (uint32_t index = first; index < end && !end_warm_up(loop); index++) {
        struct trace *t = slice_preview(all, index);

        add_step_starts(t, options, loop);
        trace_close(t);
    }
    end_warm_up(loop);
}

struct run_loop find_run_loop(struct slices *all, const struct diagnose_options *options)
{
    struct search search = {.all = all, .options = options};
    struct run_loop loop = choose_loop(&search);

    if (loop.key)
        find_warm_up(all, options, &loop, max64(loop.seen.first_ns, search.selection.first_ns));
    return loop;
}

bool revise_warm_up(struct run_loop *loop, int64_t median_ns, int64_t span_ns)
{
    int64_t estimated_start_ns = loop->start_ns;
    if (!median_ns)
        return false;

    /* As in a whole trace, a loop whose work queues for longer than it runs sets no pace. */
    if (loop->queued_ns > span_ns && loop->first_starts_ns.count &&
        loop->start_ns == loop->first_starts_ns.at[0]) {
        loop->key = 0;
        return true;
    }

    loop->median_ns = median_ns;
    end_warm_up(loop);
    return llabs(loop->start_ns - estimated_start_ns) > span_ns / 100 * MIN_REVISED_PERCENT;
}
