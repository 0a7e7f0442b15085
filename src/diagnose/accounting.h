/* Turns a diagnosis's steps and idle time into the parts of an analysis that stand alone. */
#ifndef WHYWAIT_DIAGNOSE_ACCOUNTING_H
#define WHYWAIT_DIAGNOSE_ACCOUNTING_H

#include "diagnose/diagnosis.h"

/* The budget holds sums; see budget_finish(). */
struct budget gather_budget(const struct diagnosis *d);
struct step_summary gather_steps(const struct diagnosis *d);

#endif
