/* Switches tracing on and off in mid-run. It is on while anybody holds it. While it is off, CUPTI
 * times no work but graphs, and only the few calls that lasting.h needs are recorded. */
#ifndef WHYWAIT_INJECT_RECORD_TRACING_H
#define WHYWAIT_INJECT_RECORD_TRACING_H

#include <stdbool.h>

/* Any thread may call these, also before CUDA has started. tracing_settle() does the switching. */
void tracing_hold(void);
void tracing_release(void);

/* For the recorder's start, which has switched everything on. */
void tracing_start(void);
bool tracing_has_ever_started(void); /* here, or before a fork */

/* Returns whether tracing now is as its holders want it. It is not switched while a graph is being
 * captured, or once the process exits. To be called regularly, and never from a callback. */
bool tracing_settle(void);

/* For the child of a fork. */
void tracing_forget(void);

#endif
