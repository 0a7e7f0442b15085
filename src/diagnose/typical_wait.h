/* Single waits, for the timelines: how long each was, what it was for, and which one is typical of
 * its finding. */
#ifndef WHYWAIT_DIAGNOSE_TYPICAL_WAIT_H
#define WHYWAIT_DIAGNOSE_TYPICAL_WAIT_H

#include "diagnose/analysis.h"
#include "diagnose/diagnosis.h"

/* The time that the host lost in a call, counted from the call's start. */
int64_t lost_ns_at(const struct diagnosis *d, uint32_t call);

/* The node of the work whose end let the call return, or NONE. */
uint32_t awaited_node(const struct diagnosis *d, uint32_t call);

/* Allocated, by group: a call that stands for the others. */
uint32_t *typical_calls(const struct diagnosis *d);

/* Gives the first findings of a ranked analysis an excerpt of the run around their typical wait. */
void add_excerpts(const struct diagnosis *d, struct analysis *a);

#endif
