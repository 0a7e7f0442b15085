/* Never stuck: one thread's commands may be held up by a full stream, behind a kernel that waits
 * for another thread's call. Without the queue that call would go through, so it must with it. */
#ifndef WHYWAIT_INJECT_FIX_OVERTAKING_H
#define WHYWAIT_INJECT_FIX_OVERTAKING_H

#include "inject/fix/roles.h"

/* Whether the call concerns no stream that a queued command is ordered with, and no event that one
 * names. It takes queue_lock. */
bool may_overtake(const struct call *call, const struct role *role);

/* Whether the call is a query about work that is still in the queue. Needs queue_lock. */
bool asks_about_queued_work(const struct call *call);

/* From now on, any of the program's graphs may record an event or wait for one. */
void graphs_note_events(void);

#endif
