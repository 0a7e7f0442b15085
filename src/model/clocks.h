/* How far the times of the GPU and of the host may disagree. */
#ifndef WHYWAIT_MODEL_CLOCKS_H
#define WHYWAIT_MODEL_CLOCKS_H

#include "base/macros.h"

/* CUPTI converts the GPU's times to the host's clock, to within some microseconds. */
#define CLOCK_SKEW_NS (20 * US)

/* In traces of old profilers the two clocks also drift apart, by up to 2% of a long wait. */
enum { NS_PER_NS_OF_DRIFT = 50 };

/* By how much work may seem to outlast a call of this length that in fact waited for it. */
static inline int64_t clock_slack_ns(int64_t duration_ns)
{
    return CLOCK_SKEW_NS + duration_ns / NS_PER_NS_OF_DRIFT;
}

#endif
