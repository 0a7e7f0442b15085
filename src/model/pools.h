/* The stage of model_new() that finds where a stream-ordered pool gave its memory back. */
#ifndef WHYWAIT_MODEL_POOLS_H
#define WHYWAIT_MODEL_POOLS_H

#include "model/model.h"

/* Fills m->refill_of. It needs to know how long each call was blocked. */
void find_pool_refills(struct model *m);

#endif
