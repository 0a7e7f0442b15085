/* Steps of trace_finish(). */
#ifndef WHYWAIT_TRACE_FINISH_H
#define WHYWAIT_TRACE_FINISH_H

#include "trace/trace.h"

/* The one that a reader may take early. */
void trace_sort_calls(struct trace *t);

/* Moves the starts of calls that were locked out, and leaves them to be sorted again. */
void find_lockouts(struct trace *t);
int compare_lockouts(const void *left, const void *right);

#endif
