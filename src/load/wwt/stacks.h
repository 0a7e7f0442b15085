/* Turns a recorded stack into a chain of the trace's frames. */
#ifndef WHYWAIT_LOAD_WWT_STACKS_H
#define WHYWAIT_LOAD_WWT_STACKS_H

#include "load/wwt/recording.h"

/* Returns the innermost frame, or 0 if no frame of the stack is the program's. */
uint32_t convert_stack(struct recording *r, const struct raw_stack *stack);

#endif
