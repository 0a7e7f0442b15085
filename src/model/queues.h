/* The bound on a stream's queue. */
#ifndef WHYWAIT_MODEL_QUEUES_H
#define WHYWAIT_MODEL_QUEUES_H

#include "model/model.h"

/* Returns an allocated array, by call: the node that must end before a queue of that depth has room
 * for the call's work, or NONE. */
uint32_t *find_queue_limits(const struct model *m, int64_t depth);

#endif
