/* Waits hide each other: a free right after a read-back finds the GPU idle, and would wait if the
 * read-back were gone. */
#ifndef WHYWAIT_DIAGNOSE_HIDDEN_WAITS_H
#define WHYWAIT_DIAGNOSE_HIDDEN_WAITS_H

#include "diagnose/diagnosis.h"

/* Sets the groups' hidden_count and hidden_ns, and drops the fixes that could gain nothing. */
void find_hidden_waits(struct diagnosis *d);

#endif
