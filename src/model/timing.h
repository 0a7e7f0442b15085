/* The stage of model_new() that splits recorded times into waiting and own work. */
#ifndef WHYWAIT_MODEL_TIMING_H
#define WHYWAIT_MODEL_TIMING_H

#include "model/model.h"

/* From the end of GPU work to the return of a call that waited for it, on an H100. */
#define USUAL_TAIL_NS (5 * US)

/* Between two kernels that are queued in one stream. */
#define USUAL_GAP_NS (1 * US)

/* Ten times the usual latency. Work that starts later than this had something to wait for. */
#define SIGNIFICANT_DELAY_NS (50 * US)
/* After a host function, far less is evidence: an empty one holds its stream for about 20 µs. */
#define HOST_FUNCTION_DELAY_NS (10 * US)

/* Sets the delays, share and work_ns of each node, and the blocked_ns and tail_ns of each wait. */
void find_timing(struct model *m);

#endif
