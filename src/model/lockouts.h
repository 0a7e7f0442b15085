/* The stage of model_new() that finds when, and in which order, the driver took the calls. */
#ifndef WHYWAIT_MODEL_LOCKOUTS_H
#define WHYWAIT_MODEL_LOCKOUTS_H

#include "model/model.h"

/* Fills m->lockouts. In `t`, which is the model's trace, it only sets the flag CALL_LOCKED_OUT. */
void find_lockouts(struct model *m, struct trace *t);
void lockouts_free(struct lockouts *lockouts);

#endif
