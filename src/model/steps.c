/* Turns the times at which the host begins each round into steps, and sets warm-up apart. */
#include "model/steps.h"

#include <stdlib.h>
#include <string.h>

#include "base/select.h"
#include "model/marked_loop.h"
#include "model/repeated_loop.h"

/* A step is slow if it takes so many times the median, and longer than it by more than the
 * scheduler's jitter. */
enum { SLOW_STEP_FACTOR = 2 };
#define MIN_EXCESS_NS (1 * MS)

/* Frameworks compile, tune and grow their pools in the first few steps, though not in each. A
 * program that is slow for longer, as when it compiles for each length of a growing sequence, has a
 * loss to report. */
enum { WARM_UP_STEPS = 5 };
/* However slow they are, no more than this share of the steps is set apart as warm-up. */
enum { MAX_WARM_UP_PERCENT = 34 };

/* A host may run hundreds of launches ahead of the GPU, and its own times would then show steps of
 * a few microseconds. So each bound is moved to where the work launched before it has ended. */
static void wait_for_work(const struct model *m, const times_ns *reached_ns, struct steps *steps)
{
    const struct trace *t = m->trace;
    int64_t work_end_ns = 0;
    uint32_t call = 0;

    /* A kernel that runs for most of the trace, as a server's does, belongs to no step. */
    int64_t resident_ns = t->end_ns * MIN_LOOP_PERCENT / 100;

    for (uint32_t i = 0; i < reached_ns->count; i++) {
        for (; call < t->calls.count && t->calls.at[call].start_ns < reached_ns->at[i]; call++) {
            const struct node *work = call_work(m, call);

            if (work && work->flags & NODE_TIMED && work->end_ns - work->start_ns < resident_ns)
                work_end_ns = max64(work_end_ns, work->end_ns);
        }
        VEC_PUSH(&steps->bounds_ns, max64(reached_ns->at[i], work_end_ns));
    }
}

static int64_t step_ns(const struct steps *steps, uint32_t step)
{
    return steps->bounds_ns.at[step + 1] - steps->bounds_ns.at[step];
}

static void find_percentiles(struct steps *steps)
{
    uint32_t count = step_count(steps);
    int64_t *lengths_ns = xmalloc(count * sizeof *lengths_ns);

    for (uint32_t i = 0; i < count; i++)
        lengths_ns[i] = step_ns(steps, i);

    steps->median_ns = nth_smallest(lengths_ns, count, (count - 1) / 2);
    steps->p95_ns = nth_smallest(lengths_ns, count, p95_index(count));
    free(lengths_ns);
}

bool is_slow_step(int64_t ns, int64_t median_ns)
{
    return ns > SLOW_STEP_FACTOR * median_ns && ns - median_ns >= MIN_EXCESS_NS;
}

bool is_outlier(const struct steps *steps, uint32_t step)
{
    return is_slow_step(step_ns(steps, step), steps->median_ns);
}

/* Warm-up ends with the last slow step among the first few. */
uint32_t warm_up_of(const struct steps *steps, uint64_t rounds, bool *is_settled)
{
    uint64_t limit = min_unsigned(rounds * MAX_WARM_UP_PERCENT / 100, WARM_UP_STEPS);
    uint32_t warm_up = 0;

    for (uint32_t i = 0; i < limit && i < step_count(steps); i++)
        if (is_outlier(steps, i))
            warm_up = i + 1;

    *is_settled = step_count(steps) >= limit;
    return warm_up;
}

static void set_warm_up_apart(struct steps *steps)
{
    bool is_settled;

    steps->warm_up = warm_up_of(steps, step_count(steps), &is_settled);
    if (!steps->warm_up)
        return;

    steps->bounds_ns.count -= steps->warm_up;
    memmove(steps->bounds_ns.at, steps->bounds_ns.at + steps->warm_up,
            steps->bounds_ns.count * sizeof *steps->bounds_ns.at);
    find_percentiles(steps);
}

/* A loop whose work queues for longer than it runs, behind what came before it, sets no pace. */
static bool is_behind_other_work(const struct steps *steps, int64_t reached_ns)
{
    struct span all = steps_span(steps);

    return all.start_ns - reached_ns > all.end_ns - all.start_ns;
}

struct steps steps_search(const struct model *m, const struct sites *sites,
                          const struct regions *regions, uint32_t first_fault, bool among_phases,
                          struct loop *loop)
{
    *loop = marked_loop(m->trace, regions);
    if (!loop->starts_ns.count)
        *loop = repeated_loop(m, sites, regions, first_fault, among_phases);

    struct steps steps = {.call = loop->call};

    if (!loop->starts_ns.count)
        return steps;
    VEC_PUSH(&loop->starts_ns, loop->end_ns);

    wait_for_work(m, &loop->starts_ns, &steps);
    find_percentiles(&steps);
    set_warm_up_apart(&steps);

    if (loop->call != NONE && steps.bounds_ns.at &&
        is_behind_other_work(&steps, loop->starts_ns.at[steps.warm_up])) {
        steps_free(&steps);
        steps = (struct steps){.call = NONE};
    }

    free(loop->starts_ns.at);
    loop->starts_ns = (times_ns){0};
    return steps;
}

struct steps steps_find(const struct model *m, const struct sites *sites,
                        const struct regions *regions, uint32_t first_fault)
{
    struct loop loop;
    struct steps steps = steps_search(m, sites, regions, first_fault, false, &loop);

    return loop.key ? steps : steps_search(m, sites, regions, first_fault, true, &loop);
}

/* The bounds are those of all `starts_ns`, and of the loop's end if that is here. */
static void keep_own_steps(const struct trace_slice *slice, const times_ns *starts_ns,
                           struct steps *steps)
{
    times_ns *bounds_ns = &steps->bounds_ns;
    uint32_t first = 0;

    while (first < starts_ns->count && !is_own_time(slice, starts_ns->at[first]))
        first++;

    uint32_t end = first;
    while (end < starts_ns->count && is_own_time(slice, starts_ns->at[end]))
        end++;

    for (; first < end && bounds_ns->at[first] < steps->extent.start_ns; first++)
        steps->warm_up++;
    if (first == end) {
        bounds_ns->count = 0;
        return;
    }

    steps->is_open = end == bounds_ns->count;
    bounds_ns->count = end - first + !steps->is_open;
    memmove(bounds_ns->at, bounds_ns->at + first, bounds_ns->count * sizeof *bounds_ns->at);
}

struct steps steps_of_slice(const struct model *m, const struct sites *sites,
                            const struct regions *regions, uint32_t first_fault,
                            const struct run_loop *known)
{
    const struct trace *t = m->trace;
    if (!known->key || !t->calls.count)
        return (struct steps){.call = NONE};

    struct loop loop = known->is_marked ? marked_rounds(t, regions, known->key)
                                        : repeated_rounds(m, sites, regions, first_fault, known);
    int64_t last_ns = known->seen.last_ns - t->slice.offset_ns;
    bool ends_here = !t->slice.has_after || last_ns <= t->calls.at[t->calls.count - 1].start_ns;
    struct steps steps = {
        .call = loop.call,
        .median_ns = known->median_ns,
        .extent = {known->start_ns - t->slice.offset_ns, ends_here ? last_ns : t->end_ns},
    };

    if (!loop.starts_ns.count)
        return steps;

    if (ends_here)
        VEC_PUSH(&loop.starts_ns, loop.end_ns);
    wait_for_work(m, &loop.starts_ns, &steps);
    loop.starts_ns.count -= ends_here;

    if (steps.bounds_ns.at) {
        if (ends_here)
            steps.extent.end_ns = steps_span(&steps).end_ns;
        keep_own_steps(&t->slice, &loop.starts_ns, &steps);
    }
    free(loop.starts_ns.at);
    return steps;
}

void steps_free(struct steps *steps)
{
    free(steps->bounds_ns.at);
}

uint32_t step_at(const struct steps *steps, int64_t ns)
{
    uint32_t passed =
        count_below(steps->bounds_ns.at, steps->bounds_ns.count, sizeof(int64_t), 0, ns + 1);

    if (!passed || passed == steps->bounds_ns.count)
        return NONE;
    return passed - 1;
}
