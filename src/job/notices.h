/* The notices of a job's processes: each kind is given once, and says whom it is about. */
#ifndef WHYWAIT_JOB_NOTICES_H
#define WHYWAIT_JOB_NOTICES_H

#include "diagnose/analysis.h"

/* Moves those of `part`, a process or several, into the `process_notices` of `whole`. */
void notices_merge(struct analysis *whole, struct analysis *part);

/* After the last merge: puts them into words, ahead of the job's own notices. */
void notices_finish(struct analysis *a);

#endif
