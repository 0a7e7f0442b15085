/* Recognises loops that wait for the GPU by querying it. */
#ifndef WHYWAIT_MODEL_POLLING_H
#define WHYWAIT_MODEL_POLLING_H

#include "trace/trace.h"

/* Replaces each run of repeated queries with one call that spans it, and has the result of the
 * last. If the run is long enough to be a loop, that call has the flag CALL_POLLED. */
void fold_polling_loops(struct trace *t);

#endif
