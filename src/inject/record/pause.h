/* Whether the recorder is paused. tracing.c sets this, and every source of records looks at it. */
#ifndef WHYWAIT_INJECT_RECORD_PAUSE_H
#define WHYWAIT_INJECT_RECORD_PAUSE_H

#include <stdatomic.h>
#include <stdbool.h>

struct pause {
    atomic_bool is_on;
    atomic_bool is_switching; /* a thread is changing what CUPTI traces */
};

extern struct pause pause_state;

static inline bool recorder_is_paused(void)
{
    return atomic_load_explicit(&pause_state.is_on, memory_order_relaxed);
}

/* For what must not meet a switch: the capture of a graph, and the exit. The caller has first made
 * itself known to tracing.c, so that no further switch begins. It gives up after a while. */
void pause_wait_for_switch(void);
/* The same for a switch with a flag of its own. */
void wait_for_switch(const atomic_bool *is_switching);

#endif
