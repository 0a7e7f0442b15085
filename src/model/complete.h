/* Completes a finished trace with what has to be inferred about its calls. */
#ifndef WHYWAIT_MODEL_COMPLETE_H
#define WHYWAIT_MODEL_COMPLETE_H

#include "trace/trace.h"

/* Folds each polling loop into one call, adds a stand-in for each launch that the trace lacks, and
 * sets waits_for_ranks if a kernel is a collective. Afterwards every op has a call, and the indices
 * of the calls are final. model_new() begins with this. */
void complete_trace(struct trace *t);

#endif
