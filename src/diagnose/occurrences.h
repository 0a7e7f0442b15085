/* Single waits, as the pictures show them: how long each was, for what, and which is typical. */
#ifndef WHYWAIT_DIAGNOSE_OCCURRENCES_H
#define WHYWAIT_DIAGNOSE_OCCURRENCES_H

#include "diagnose/analysis.h"
#include "diagnose/waits.h"

int64_t lost_in(const struct diagnosis *d, uint32_t call);
/* The work whose end let the call return, or NONE. */
uint32_t awaited_node(const struct diagnosis *d, uint32_t call);
/* Allocated, by group: a call that stands for the others. */
uint32_t *typical_calls(const struct diagnosis *d);

/* strip.c: gives the first findings of a ranked analysis their strips. */
void add_strips(const struct diagnosis *d, struct analysis *a);

#endif
