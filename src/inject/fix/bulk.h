/* Room for the bytes of queued uploads that are too large for the ring of commands. */
#ifndef WHYWAIT_INJECT_FIX_BULK_H
#define WHYWAIT_INJECT_FIX_BULK_H

#include <stddef.h>

#include "api/hazards.h"

/* For all together. It is about what the driver stages before it waits. */
enum { BULK_RING_BYTES = 2 << 20 };

/* Needs queue_lock. NULL if there is no room. */
char *bulk_take(size_t bytes);

/* Of the oldest that was taken. */
void bulk_give_back(size_t bytes);

#endif
