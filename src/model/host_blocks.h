/* Finds the blocks of compiled code that the host runs between two calls. */
#ifndef WHYWAIT_MODEL_HOST_BLOCKS_H
#define WHYWAIT_MODEL_HOST_BLOCKS_H

#include "frames/sites.h"
#include "model/segment.h"

/* Blames all computing in one block on the block's longest line, so that it is one loss. */
void blame_host_blocks(struct segments *segments, const struct sites *sites);

#endif
