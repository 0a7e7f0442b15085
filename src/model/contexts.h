/* Completes what a trace says of the contexts that its calls work on. */
#ifndef WHYWAIT_MODEL_CONTEXTS_H
#define WHYWAIT_MODEL_CONTEXTS_H

#include "trace/trace.h"

/* Moves each wait to the context whose work it is seen to have waited for, unless the trace is
 * certain of its context. Every op must have a call. */
void infer_contexts_of_waits(struct trace *t);

/* Puts cuCtxRecordEvent and its like into a stream of their own, one for each context. */
void give_context_events_streams(struct trace *t);

#endif
