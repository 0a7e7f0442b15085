/* A correlation is the low 32 bits of CUPTI's count of calls, so in a long run several calls share
 * one. */
#ifndef WHYWAIT_LOAD_WWT_NUMBERS_H
#define WHYWAIT_LOAD_WWT_NUMBERS_H

#include "load/wwt/recording.h"

/* If the count has overflowed, gives each call a correlation of its own, and its ops and marks the
 * same. The calls must be sorted by start. */
void renumber_calls(struct recording *r);

/* Calls the trace incomplete if CUPTI has ceased to count some thread's calls. */
void check_numbers(struct recording *r);

#endif
