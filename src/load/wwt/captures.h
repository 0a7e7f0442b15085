/* Follows stream captures through a recording's calls, to tell which calls went into a graph
 * instead of running. */
#ifndef WHYWAIT_LOAD_WWT_CAPTURES_H
#define WHYWAIT_LOAD_WWT_CAPTURES_H

#include "trace/trace.h"

/* All zero at first. A capture is known by the index of the call that began it. */
struct capture_tracker {
    struct map of_stream; /* the capture that a stream last took part in */
    struct map of_event;  /* the capture in which an event was last recorded */
    struct map open;      /* each capture that has not ended, mapped to itself */
};

/* Takes each call in the order of time, just before it is added to the trace. Sets
 * CALL_CAPTURED. */
void captures_track(struct capture_tracker *c, const struct trace *t, struct call *call);

void captures_free(struct capture_tracker *c);

#endif
