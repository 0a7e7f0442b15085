/* The stage of model_new() that decides what each call waits for. */
#ifndef WHYWAIT_MODEL_BLOCK_REASONS_H
#define WHYWAIT_MODEL_BLOCK_REASONS_H

#include "model/model.h"

/* Sets the block_reason and scope of each call, and makes the nodes. They have no edges yet. */
void find_block_reasons(struct model *m);

#endif
