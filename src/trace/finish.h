/* The one step of trace_finish() that a reader may take early. */
#ifndef WHYWAIT_TRACE_FINISH_H
#define WHYWAIT_TRACE_FINISH_H

#include "trace/trace.h"

/* Sorts the calls of an unfinished trace by start. */
void trace_sort_calls(struct trace *t);

#endif
