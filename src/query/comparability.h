/* Whether two runs differ in more than the program. */
#ifndef WHYWAIT_QUERY_COMPARABILITY_H
#define WHYWAIT_QUERY_COMPARABILITY_H

#include "query/time_change.h"

/* Allocated: a clause for each reason why their times may not be comparable. */
texts doubt_comparison(const struct analysis *const runs[RUN_COUNT],
                       const struct time_change *time);

#endif
