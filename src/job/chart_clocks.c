/* The clocks of two nodes can be milliseconds apart, which is as long as a collective. So ranks
 * that meet are placed by their meetings. Only processes that never meet are placed by their
 * traces' own clocks, which is exact on one machine. */
#include "job/chart_clocks.h"

#include <stdlib.h>

#include "base/map.h"

/* Processes that start further apart are not of one run, or their clocks are of different kinds. */
#define MAX_APART_NS (SECOND * 3600 * 24)

/* By the name of its process. Of a rank that is there twice, the job has the later run. */
static struct map index_charts(const chart_list *charts)
{
    struct map index = {0};

    for (uint32_t i = 0; i < charts->count; i++) {
        uint64_t key = hash_text(0, charts->at[i]->process);
        uint32_t namesake = map_get(&index, key);

        if (namesake == NONE || charts->at[namesake]->clock_ns < charts->at[i]->clock_ns)
            map_set(&index, key, i);
    }
    return index;
}

/* A chart that would begin more than `limit_ns` after the earliest begins with it. */
static void start_at_zero(const chart_list *charts, uint64_t limit_ns)
{
    int64_t earliest_ns = INT64_MAX;

    for (uint32_t i = 0; i < charts->count; i++)
        earliest_ns = min64(earliest_ns, charts->at[i]->clock_ns);

    for (uint32_t i = 0; i < charts->count; i++) {
        /* Unsigned, since the clocks of damaged files may be anything. */
        uint64_t later_ns = (uint64_t)charts->at[i]->clock_ns - (uint64_t)earliest_ns;

        charts->at[i]->clock_ns = later_ns > limit_ns ? 0 : (int64_t)later_ns;
    }
}

void align_charts(const chart_list *charts, const struct job *job)
{
    struct map index = index_charts(charts);

    start_at_zero(charts, MAX_APART_NS);

    for (uint32_t r = 0; r < job->ranks.count; r++) {
        const struct rank_summary *s = job->ranks.at[r];
        uint32_t own = map_get(&index, hash_text(0, s->process));
        uint32_t first = map_get(&index, hash_text(0, job->ranks.at[job->clock_of[r]]->process));

        if (own != NONE && first != NONE)
            charts->at[own]->clock_ns = charts->at[first]->clock_ns + s->offset_ns;
    }

    start_at_zero(charts, INT64_MAX);
    map_free(&index);
}
