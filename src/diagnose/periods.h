/* How the steps fare over the course of a run. A period is a few steps in a row. */
#ifndef WHYWAIT_DIAGNOSE_PERIODS_H
#define WHYWAIT_DIAGNOSE_PERIODS_H

#include "diagnose/budget.h"

/* What a period's time goes to: idling, by cause and CAUSE_OVERHEAD, or one of these. */
enum { PERIOD_UNEXPLAINED = CAUSE_OVERHEAD + 1, PERIOD_GPU_WORK, PERIOD_USES };

struct period {
    uint32_t steps_before; /* warm-up included */
    uint32_t steps;
    int64_t use_ns[PERIOD_USES]; /* together, its length */
};

typedef VEC(struct period) periods;

/* A run has about so many, or one for each step if it has fewer. */
enum { USUAL_PERIODS = 512 };

/* Adds those of a piece that follows so many steps. Periods are joined to keep the list short. */
void periods_append(periods *list, const periods *more, uint32_t steps_before);

/* Joins periods until there are about so many. */
void periods_shorten(periods *list, uint32_t count);

/* The one point from which on the steps take clearly longer or shorter, if there is such. */
struct step_change find_change(const periods *list);

#endif
