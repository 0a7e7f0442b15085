/* Every bound is the start of a call, so each slice and each margin has calls of its own. A long
 * pause therefore lies within one slice, together with the call that ends it. What makes such a
 * slice large is the pause's samples, and fewer of them tell the same. */
#include "load/cuts.h"

#include <stdlib.h>

/* The launches of a slice, in place of the numbers below. With 0, every trace is whole. */
#define ENV_SLICE "WHYWAIT_SLICE"

/* So many bytes of events are about a million launches, whose diagnosis takes 250 MiB. */
#define MAX_WHOLE_BYTES (UINT64_C(100) << 20)

enum {
    /* With its margins, which cost a sixteenth more time, a slice stays below 2^17 launches. Beyond
     * that its arrays would double, and in time the heap would touch all their pages. */
    SLICE_LAUNCHES = 115000,
    SLICE_TICKS = 64,
    MARGIN_TICKS = 2,
    TICKS_TO_CUT_IN = 8, /* at the end of a slice */

    /* A host may be a stream's queue ahead of the GPU, and a margin should hold two of those. */
    MIN_MARGIN_LAUNCHES = 2048,
};

/* Within one statement, even a framework gets from a copy to its wait in less. */
#define MAX_GAP_IN_STATEMENT_NS (50 * US)

/* Events are weighed by the memory that they take in a diagnosis. A launch is a call and an op. */
enum { CALL_WEIGHT = 3, EVENT_WEIGHT = 1, LAUNCH_WEIGHT = CALL_WEIGHT + EVENT_WEIGHT };

int64_t slice_launches(uint64_t event_bytes)
{
    const char *setting = getenv(ENV_SLICE);

    if (setting && *setting)
        return min64(max64(0, strtol(setting, NULL, 10)), INT32_MAX);
    return event_bytes > MAX_WHOLE_BYTES ? SLICE_LAUNCHES : 0;
}

/* The weight from one tick to the next. */
static int64_t grain_of(const struct density *d)
{
    return max64(LAUNCH_WEIGHT, d->launches * LAUNCH_WEIGHT / SLICE_TICKS);
}

/* Unsigned, since the difference of two arbitrary times may not fit an int64_t. */
static uint64_t distance_ns(int64_t from_ns, int64_t to_ns)
{
    return (uint64_t)to_ns - (uint64_t)from_ns;
}

/* A wait that follows a call at once, as after an Async copy, is one statement with that. */
static void note_length(struct density *d, struct extent call)
{
    uint64_t ns = distance_ns(call.start_ns, call.end_ns);
    bool follows = distance_ns(d->last_call.end_ns, call.start_ns) <= MAX_GAP_IN_STATEMENT_NS;

    if (ns >= d->longest.ns)
        d->longest = (struct long_call){follows ? d->last_call.start_ns : call.start_ns, ns};
    d->last_call = call;
}

void density_add(struct density *d, struct extent event, bool is_call)
{
    int64_t start_ns = event.start_ns;
    int64_t weight = is_call ? CALL_WEIGHT : EVENT_WEIGHT;

    d->since_cut += weight;
    d->since_tick += weight;

    if (d->since_tick >= grain_of(d)) {
        VEC_PUSH(&d->ticks, start_ns);
        d->since_tick -= grain_of(d);
    }
    if (is_call)
        note_length(d, event);
    if (is_call && d->since_cut >= grain_of(d)) {
        VEC_PUSH(&d->cuts, start_ns);
        VEC_PUSH(&d->long_calls, d->longest);
        d->longest.ns = 0;
        d->since_cut = 0;
    }
}

void density_free(struct density *d)
{
    free(d->ticks.at);
    free(d->cuts.at);
    free(d->long_calls.at);
}

static int64_t ticks_of_min_margin(const struct density *d)
{
    return MIN_MARGIN_LAUNCHES * LAUNCH_WEIGHT / grain_of(d);
}

static uint32_t ticks_before(const ticks *list, int64_t ns)
{
    return count_below(list->at, list->count, sizeof *list->at, 0, ns);
}

/* The first cut that is so many ticks after `ns`, or INT64_MAX. */
static int64_t cut_after(const struct density *d, int64_t ns, uint32_t distance)
{
    uint64_t tick = (uint64_t)ticks_before(&d->ticks, ns) + distance;
    if (tick >= d->ticks.count || ns == INT64_MAX)
        return INT64_MAX;

    uint32_t cut = ticks_before(&d->cuts, max64(d->ticks.at[tick], ns + 1));
    return cut < d->cuts.count ? d->cuts.at[cut] : INT64_MAX;
}

/* A slice ends where the longest of its last calls begins, since that is a wait if any is. The
 * slice then takes the gain of its fixes with the GPU's queue worked off, and the next counts on
 * from there.
 */
static int64_t end_of_slice(const struct density *d, int64_t start_ns)
{
    int64_t latest_ns = cut_after(d, start_ns, SLICE_TICKS);
    int64_t earliest_ns = cut_after(d, start_ns, SLICE_TICKS - TICKS_TO_CUT_IN);
    struct long_call best = {.start_ns = latest_ns};

    for (uint32_t i = VEC_BELOW(&d->long_calls, start_ns, earliest_ns);
         latest_ns != INT64_MAX && i < d->long_calls.count; i++) {
        if (d->long_calls.at[i].start_ns > latest_ns)
            break;
        if (d->long_calls.at[i].ns >= best.ns)
            best = d->long_calls.at[i];
    }
    return best.start_ns;
}

static int compare_starts(const void *left, const void *right)
{
    const struct long_call *a = left, *b = right;

    return compare64(a->start_ns, b->start_ns);
}

/* The last cut that is so many ticks before `ns`, or INT64_MIN. */
static int64_t cut_before(const struct density *d, int64_t ns, uint32_t distance)
{
    uint32_t passed = ticks_before(&d->ticks, ns);
    if (passed < distance)
        return INT64_MIN;

    uint32_t cuts = ticks_before(&d->cuts, d->ticks.at[passed - distance]);
    return cuts ? d->cuts.at[cuts - 1] : INT64_MIN;
}

/* No slice is as much as twice the usual size just by where the cuts fall. Nor is there anything to
 * save in one that is no larger than a margin should be. */
static uint32_t thinning_of(const struct density *d, struct extent seen, uint32_t usual)
{
    uint32_t size = ticks_before(&d->ticks, seen.end_ns) - ticks_before(&d->ticks, seen.start_ns);

    return (uint32_t)max64(1, size / max64(usual, ticks_of_min_margin(d)));
}

slice_cuts cut_slices(struct density *d)
{
    /* However small the slices are, the work of a call may come a whole queue later. */
    uint32_t work_margin = (uint32_t)max64(MARGIN_TICKS, ticks_of_min_margin(d));
    uint32_t margin = (uint32_t)min64(work_margin, SLICE_TICKS);

    sort_times(d->ticks.at, d->ticks.count);
    sort_times(d->cuts.at, d->cuts.count);
    VEC_SORT(&d->long_calls, compare_starts);

    slice_cuts cuts = {0};
    int64_t start_ns = INT64_MIN;

    do {
        struct slice_cut cut = {.own = {start_ns, end_of_slice(d, start_ns)}};

        /* Only the last slice sees how the run ends, so what is left beyond a margin goes to it.
         */
        cut.seen.end_ns = cut_after(d, cut.own.end_ns, margin);
        if (cut.seen.end_ns == INT64_MAX)
            cut.own.end_ns = INT64_MAX;

        cut.seen.start_ns = cut_before(d, start_ns, margin);
        cut.work_end_ns = cut_after(d, cut.seen.end_ns, work_margin);
        cut.thinning = thinning_of(d, cut.seen, SLICE_TICKS + 2 * margin);
        VEC_PUSH(&cuts, cut);
        start_ns = cut.own.end_ns;
    } while (start_ns != INT64_MAX);
    return cuts;
}
