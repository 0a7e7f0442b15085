/* Whether the fixes `launch` and `sync` would gain, and about how much. */
#ifndef WHYWAIT_DIAGNOSE_QUEUE_ADVICE_H
#define WHYWAIT_DIAGNOSE_QUEUE_ADVICE_H

#include "diagnose/diagnosis.h"
#include "diagnose/finding.h"

/* A part of a cause's evidence. All zero suggests nothing. */
struct queue_advice {
    int64_t gain_ns; /* in one process */
};

/* For the causes with TRAIT_ADVISES_QUEUE. */
struct queue_advice advise_queueing(const struct diagnosis *d, const struct group *g,
                                    struct finding *f);

void word_queue_advice(const struct queue_advice *advice, struct words *words);

#endif
