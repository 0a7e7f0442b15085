/* What recording added to each call, from the recorder's measurements of itself. */
#ifndef WHYWAIT_LOAD_WWT_OWN_COST_H
#define WHYWAIT_LOAD_WWT_OWN_COST_H

#include "load/wwt/recording.h"

/* For each call with a stack, with the cost of the others spread over those. 0 if unknown. */
int64_t recording_cost_ns(const struct recording *r);

#endif
