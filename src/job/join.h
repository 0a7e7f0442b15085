/* Joins the summaries of a job's ranks, and adds what they show together to its analysis. */
#ifndef WHYWAIT_JOB_JOIN_H
#define WHYWAIT_JOB_JOIN_H

#include "job/job.h"

/* Consumes `summaries`, whose order makes no difference. `a` is the merger of all processes. */
void job_join(rank_summaries *summaries, struct analysis *a);

#endif
