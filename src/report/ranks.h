/* The ranks of a job, side by side. */
#ifndef WHYWAIT_REPORT_RANKS_H
#define WHYWAIT_REPORT_RANKS_H

#include "base/json.h"
#include "report/screen.h"

/* A strip with the waiting of each rank. It prints nothing if that is unknown. */
void print_ranks(const struct screen *s, const struct rank_table *table);

/* The member "job" of a report. */
void json_ranks(json *j, const struct rank_table *table);

#endif
