/* Under mpirun or srun, each rank has a whywait of its own. They meet in the trace's folder, and
 * the last to finish reports for all. */
#ifndef WHYWAIT_LAUNCH_RANKS_H
#define WHYWAIT_LAUNCH_RANKS_H

#include "base/text.h"

/* This whywait's place in a job. All zero outside one. */
struct rank {
    long number;
    long job_size;
    char job_id[sizeof "0123abcd"]; /* the same in every rank */
};

/* A job of one rank counts as none. */
struct rank rank_from_environment(void);

static inline bool rank_is_in_job(const struct rank *rank)
{
    return rank->job_size > 0;
}

/* Call it before the program starts. */
void rank_join(const struct rank *rank, const char *folder);

/* Announces that this rank has ended, and which recordings are its own. For the one rank that is to
 * report, it returns true and replaces `recordings` with those of all ranks. */
bool rank_leave(const struct rank *rank, const char *folder, texts *recordings);

#endif
