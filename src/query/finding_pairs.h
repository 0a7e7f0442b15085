/* Which finding of one run is which of another. */
#ifndef WHYWAIT_QUERY_FINDING_PAIRS_H
#define WHYWAIT_QUERY_FINDING_PAIRS_H

#include "diagnose/analysis.h"
#include "query/pairing.h"

struct pairing pair_findings(const struct analysis *const runs[RUN_COUNT]);

#endif
