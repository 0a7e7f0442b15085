/* Every bound is the start of a call, so each slice and each margin has calls of its own. A long
 * pause therefore lies within one slice, together with the call that ends it. What makes such a
 * slice large is the pause's samples, and fewer of them tell the same. */
#include "load/wwt/cuts.h"

static uint32_t ticks_before(const ticks *list, int64_t ns)
{
    return count_below(list->at, list->count, sizeof *list->at, 0, ns);
}

/* The first cut that is so many ticks after `ns`, or INT64_MAX. */
static int64_t cut_after(const struct survey *s, int64_t ns, uint32_t distance)
{
    uint64_t tick = (uint64_t)ticks_before(&s->ticks, ns) + distance;
    if (tick >= s->ticks.count || ns == INT64_MAX)
        return INT64_MAX;

    uint32_t cut = ticks_before(&s->cuts, max64(s->ticks.at[tick], ns + 1));
    return cut < s->cuts.count ? s->cuts.at[cut] : INT64_MAX;
}

/* The last cut that is so many ticks before `ns`, or INT64_MIN. */
static int64_t cut_before(const struct survey *s, int64_t ns, uint32_t distance)
{
    uint32_t passed = ticks_before(&s->ticks, ns);
    if (passed < distance)
        return INT64_MIN;

    uint32_t cuts = ticks_before(&s->cuts, s->ticks.at[passed - distance]);
    return cuts ? s->cuts.at[cuts - 1] : INT64_MIN;
}

/* No slice is as much as twice the usual size just by where the cuts fall. */
static uint32_t thinning_of(const struct survey *s, struct extent seen, uint32_t usual)
{
    uint32_t size = ticks_before(&s->ticks, seen.end_ns) - ticks_before(&s->ticks, seen.start_ns);

    return (uint32_t)max64(1, size / usual);
}

slice_cuts cut_slices(const struct survey *s, uint32_t size, uint32_t margin)
{
    slice_cuts cuts = {0};
    int64_t start_ns = INT64_MIN;

    do {
        struct slice_cut cut = {.own = {start_ns, cut_after(s, start_ns, size)}};

        /* Only the last slice sees how the run ends, so what is left beyond a margin goes to it.
         */
        cut.seen.end_ns = cut_after(s, cut.own.end_ns, margin);
        if (cut.seen.end_ns == INT64_MAX)
            cut.own.end_ns = INT64_MAX;

        cut.seen.start_ns = cut_before(s, start_ns, margin);
        cut.work_end_ns = cut_after(s, cut.seen.end_ns, margin);
        cut.thinning = thinning_of(s, cut.seen, size + 2 * margin);
        VEC_PUSH(&cuts, cut);
        start_ns = cut.own.end_ns;
    } while (start_ns != INT64_MAX);
    return cuts;
}
