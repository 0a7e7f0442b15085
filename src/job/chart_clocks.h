/* Puts the charts of a report on one clock, so that an export can show them side by side. */
#ifndef WHYWAIT_JOB_CHART_CLOCKS_H
#define WHYWAIT_JOB_CHART_CLOCKS_H

#include "job/job.h"

/* Sets each chart's `clock_ns`, of which the earliest becomes 0. The job's clocks must have been
 * aligned; it may have no ranks. */
void align_charts(const chart_list *charts, const struct job *job);

#endif
