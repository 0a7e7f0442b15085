/* The stage of model_new() that finds the profiler's own work between calls. */
#ifndef WHYWAIT_MODEL_TOOL_PAUSES_H
#define WHYWAIT_MODEL_TOOL_PAUSES_H

#include "model/model.h"

/* Sets the pause_tool_us of each call whose pause holds such work. Needs the handovers. */
void find_tool_pauses(struct model *m);

#endif
