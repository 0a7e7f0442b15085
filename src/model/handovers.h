/* The stage of model_new() that infers how threads wait for each other outside CUDA. */
#ifndef WHYWAIT_MODEL_HANDOVERS_H
#define WHYWAIT_MODEL_HANDOVERS_H

#include "model/model.h"

/* Sets the handovers of each call, and counts the threads that keep their own pace. */
void find_handovers(struct model *m);

#endif
