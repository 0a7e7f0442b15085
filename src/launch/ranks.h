/* Under mpirun or srun, each rank has a whywait of its own. They meet in the trace's folder, and
 * the last to finish reports for all. */
#ifndef WHYWAIT_LAUNCH_RANKS_H
#define WHYWAIT_LAUNCH_RANKS_H

#include "base/text.h"

struct job {
    long rank, size; /* size is 0 outside a job */
    char id[17];     /* the same in every rank */
};

struct job job_from_environment(void);
void job_join(const struct job *job, const char *folder);
/* Leaves the list of this rank's files. For the one rank that is to report, returns true and
 * replaces `files` with those of all ranks. */
bool job_leave(const struct job *job, const char *folder, texts *files);

#endif
