/* Daemons and probes start CUDA's driver only to list the GPUs, as Open MPI's orted does. They may
 * outlive the program, or be killed, and neither says anything about the program. */
#ifndef WHYWAIT_JOB_UNSTARTED_H
#define WHYWAIT_JOB_UNSTARTED_H

#include "diagnose/analysis.h"
#include "trace/trace.h"

/* Whether the process never used a GPU, and was last seen in cuInit or still runs. */
bool is_unstarted(const struct trace *t);

/* Consumes `unstarted`. They are reported on only if there is no other process. */
void add_unstarted(struct analysis *job, struct analysis *unstarted);

#endif
