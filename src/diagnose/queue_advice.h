/* Whether the fixes `launch` and `sync` would gain, and about how much. */
#ifndef WHYWAIT_DIAGNOSE_QUEUE_ADVICE_H
#define WHYWAIT_DIAGNOSE_QUEUE_ADVICE_H

#include "diagnose/analysis.h"
#include "diagnose/diagnosis.h"

/* All zero for a trace whose program cannot be run under --fix, or already was. */
struct queue_gain expect_queue_gain(const struct diagnosis *d);

/* For the analysis of one process, whole or summed. If its gain is worth a run, this has one
 * finding tell it: the one that saves most among those with TRAIT_ADVISES_QUEUE. */
void advise_queueing(struct analysis *a);

void word_queue_advice(const struct finding *f, struct words *words);

#endif
