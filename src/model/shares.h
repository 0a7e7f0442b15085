/* What each piece of work occupies, and how long it would have taken with its unit to itself. */
#ifndef WHYWAIT_MODEL_SHARES_H
#define WHYWAIT_MODEL_SHARES_H

#include "model/model.h"

/* Sets the unit, share and work_ns of each node. `got_room_ns` is by node, and zeroed. It gets the
 * time at which the node's unit last ceased to be full before the node started. */
void find_shares(struct model *m, int64_t *got_room_ns);

#endif
