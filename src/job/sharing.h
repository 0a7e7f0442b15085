/* Finds the processes of a job that take turns on a GPU. */
#ifndef WHYWAIT_JOB_SHARING_H
#define WHYWAIT_JOB_SHARING_H

#include "job/rank.h"

/* One process on one GPU. */
struct sharer {
    struct gpu_use use;
    uint32_t process;          /* any number that tells it from the others */
    struct rank_summary *rank; /* borrowed, or NULL */
    uint64_t turn;             /* its turn_key(), or 0 if the process has no chart */
};

typedef VEC(struct sharer) sharer_list;

void sharers_add(sharer_list *all, const struct analysis *process, struct rank_summary *rank);

/* Gives the time that they wait for their turns its cause in the budget and the charts, a finding,
 * and a promise in each rank, by which job_join() rates that finding. Consumes the list. */
void explain_sharing(sharer_list *all, struct analysis *merged);

#endif
