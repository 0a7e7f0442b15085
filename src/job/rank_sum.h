/* Puts a rank's summary together from the pieces of its slices. A whole trace is one piece. */
#ifndef WHYWAIT_JOB_RANK_SUM_H
#define WHYWAIT_JOB_RANK_SUM_H

#include "job/rank.h"

/* Starts out as zeros. */
struct rank_sum {
    struct rank_summary *whole;
    uint32_t first_tail_share; /* no earlier one is on the way to the last visit */
};

/* Consumes the piece, which is the next in time, or NULL. */
void rank_sum_add(struct rank_sum *sum, struct rank_summary *piece);
/* NULL if the process meets no other. `a` is the analysis of all the pieces. */
struct rank_summary *rank_sum_finish(struct rank_sum *sum, const struct analysis *a);

#endif
