/* Calls for GPU work whose launch is not in the trace. */
#ifndef WHYWAIT_MODEL_STAND_INS_H
#define WHYWAIT_MODEL_STAND_INS_H

#include "trace/trace.h"

/* Gives each op without a call a new one, with the flag CALL_UNSEEN. Other calls may move. */
void add_stand_ins(struct trace *t);

#endif
