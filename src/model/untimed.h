/* The stage of model_new() that gives a length to work that the GPU did not time. */
#ifndef WHYWAIT_MODEL_UNTIMED_H
#define WHYWAIT_MODEL_UNTIMED_H

#include "model/model.h"

/* Host functions, and kernels whose records are lost, get the delay that they evidently caused. */
void stretch_untimed_work(struct model *m);

#endif
