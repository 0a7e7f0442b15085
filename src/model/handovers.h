/* The stage of model_new() that infers how threads wait for each other outside CUDA. */
#ifndef WHYWAIT_MODEL_HANDOVERS_H
#define WHYWAIT_MODEL_HANDOVERS_H

#include "model/model.h"

/* Sets the handovers of each call, and counts the threads that keep their own pace. */
void find_handovers(struct model *m);

/* In the pause from `before` to `after`, their thread waited for the GPU and for no other thread.
 * The threads that download something meanwhile do so on its behalf. */
void hand_over_to_fetchers(struct model *m, uint32_t before, uint32_t after);

#endif
