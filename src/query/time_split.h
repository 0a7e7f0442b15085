/* Splits the change in time between two runs, three ways. */
#ifndef WHYWAIT_QUERY_TIME_SPLIT_H
#define WHYWAIT_QUERY_TIME_SPLIT_H

#include "diagnose/analysis.h"
#include "query/pairing.h"

/* The parts by entry add up to the whole time, and so do those by line. Those by kernel, which have
 * copies and collectives too, add up to the time in which the GPU does not idle. */
enum split { SPLIT_BY_ENTRY, SPLIT_BY_LINE, SPLIT_BY_KERNEL, SPLIT_COUNT };

/* It borrows from the analyses. */
struct time_part {
    /* A work class, a cause or a kernel. For a line it is the kernel or cause that has changed most
     * there, or NULL. */
    const char *name;
    bool is_idle;

    double ns[RUN_COUNT];
    double count[RUN_COUNT]; /* of a kernel, on each GPU */
    double size[RUN_COUNT];  /* of all those together, as in struct work_entry */

    /* Of a line: NULL in a run that lacks it, and in both for the time that has no line. */
    const struct location *site[RUN_COUNT];
};

typedef VEC(struct time_part) time_parts;

static inline double part_change_ns(const struct time_part *part)
{
    return part->ns[NEW] - part->ns[OLD];
}

/* Whether the size of a kernel's or a copy's launches is known in both runs. */
static inline bool has_sizes(const struct time_part *part)
{
    return part->size[OLD] && part->size[NEW] && part->count[OLD] && part->count[NEW];
}

static inline double mean_size(const struct time_part *part, enum which_run run)
{
    return part->count[run] ? part->size[run] / part->count[run] : 0;
}

/* Whether its launches are clearly larger or smaller than they were. */
bool is_resized(const struct time_part *part);

/* The line as it is now or, if it is gone, as it was. */
static inline const struct location *part_site(const struct time_part *part)
{
    return part->site[NEW] ? part->site[NEW] : part->site[OLD];
}

/* Each run's figures are multiplied by its `scale`, and whywait's own cost is left out. The parts
 * that have changed most come first. */
void split_times(const struct analysis *const runs[RUN_COUNT], const double scale[RUN_COUNT],
                 time_parts splits[SPLIT_COUNT]);

#endif
