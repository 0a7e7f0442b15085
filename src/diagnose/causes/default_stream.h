/* What a picture needs to know of the cause default-stream. */
#ifndef WHYWAIT_DIAGNOSE_CAUSES_DEFAULT_STREAM_H
#define WHYWAIT_DIAGNOSE_CAUSES_DEFAULT_STREAM_H

#include "diagnose/diagnosis.h"

/* Work on different streams starts some microseconds apart anyway. The legacy stream must delay it
 * by this much to be blamed. */
#define MIN_STREAM_DELAY_NS (20 * US)

/* The launch that a group of this cause delayed most. */
uint32_t delayed_launch(const struct group *g);

#endif
