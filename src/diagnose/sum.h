/* Sums up pieces of one process that follow each other in time, as the slices of a long recording
 * do. Its memory grows with the findings, and not with the pieces. */
#ifndef WHYWAIT_DIAGNOSE_SUM_H
#define WHYWAIT_DIAGNOSE_SUM_H

#include "diagnose/analysis.h"

/* What a sum needs of one piece. It outlives the diagnosis. */
struct summand *summand_of(const struct diagnosis *d);
/* Consumes a summand that turns out to be the only piece, and gives its own analysis. */
struct analysis *summand_alone(struct summand *summand);

struct sum *sum_new(void);
/* Consumes the summand, which is the next in time. */
void sum_add(struct sum *sum, struct summand *summand);
/* Consumes the sum, which has a summand. The result is as that of diagnosis_analysis(). */
struct analysis *sum_finish(struct sum *sum);

#endif
