/* Calls of a CUDA that is newer than the table of calls. */
#ifndef WHYWAIT_MODEL_UNKNOWN_CALLS_H
#define WHYWAIT_MODEL_UNKNOWN_CALLS_H

#include "trace/trace.h"

/* Such a call may have given any stream any work, even work that the host reads. */
bool is_unknown_call(const struct trace *t, const struct call *call);

/* Adds a notice that names them. */
void note_unknown_calls(struct trace *t);

#endif
