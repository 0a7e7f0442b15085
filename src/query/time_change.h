/* How much longer one run takes than another, and where. */
#ifndef WHYWAIT_QUERY_TIME_CHANGE_H
#define WHYWAIT_QUERY_TIME_CHANGE_H

#include "query/time_split.h"

/* What is compared. All times of a comparison are for one of these. */
enum time_unit {
    UNIT_NONE, /* a run has no budget, since no GPU worked or it is an early baseline */
    UNIT_STEP, /* the mean step */
    UNIT_SPAN, /* the whole span, where a run has no loop */
};

struct time_change {
    enum time_unit unit;
    double scale[RUN_COUNT]; /* from a time within the span to one within the unit */

    double ns[RUN_COUNT];          /* without whywait's own cost */
    double overhead_ns[RUN_COUNT]; /* which is this */
    double change_ns, percent;     /* positive if the new run is slower */

    /* The change that the spread of the steps explains 19 times in 20. It takes two steps a run. */
    bool has_noise;
    double noise_ns;
    bool is_clear; /* the change exceeds that, and what any two runs differ by */

    time_parts splits[SPLIT_COUNT];
};

struct time_change compare_times(const struct analysis *const runs[RUN_COUNT]);
void time_change_free(struct time_change *change);

/* Whether the user has selected a part of the run, by --range or cudaProfilerStart. */
static inline bool is_selection(const struct analysis *a)
{
    return a->judged_ns < a->wall_ns;
}

#endif
