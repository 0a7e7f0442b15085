/* Finds the time that a PyTorch trace covers, and leaves out the events that cannot lie in it. */
#ifndef WHYWAIT_LOAD_KINETO_WINDOW_H
#define WHYWAIT_LOAD_KINETO_WINDOW_H

#include "load/kineto/reader.h"

/* Sorts the calls, of which at least one remains, and sets the trace's start and end. */
void kineto_set_window(struct kineto_reader *reader);

/* The same for a trace whose events are spilled. False if some may have to be left out. */
bool kineto_set_spilled_window(struct kineto_reader *reader);

#endif
