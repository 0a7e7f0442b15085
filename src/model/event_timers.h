/* Nsight Systems does not record cudaEventElapsedTime. What is left of such a timer is a record,
 * some work, a second record, and at once a wait for an event. */
#ifndef WHYWAIT_MODEL_EVENT_TIMERS_H
#define WHYWAIT_MODEL_EVENT_TIMERS_H

#include "model/need.h"

/* Gives NEED_EVENT_TIMER to such waits of an imported trace, where they have no other need. */
void find_event_timers(struct needs *needs, const struct model *m, uint32_t first_fault);

#endif
