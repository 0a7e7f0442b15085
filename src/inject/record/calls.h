/* Records the driver's calls. Every language, and a static cudart too, ends up there. */
#ifndef WHYWAIT_INJECT_RECORD_CALLS_H
#define WHYWAIT_INJECT_RECORD_CALLS_H

#include <stdint.h>

#include "inject/record/nvidia.h"

/* With `pinpoint`, each launch is followed by a wait of our own. */
CUptiResult calls_start(CUpti_SubscriberHandle subscriber, bool pinpoint);

/* Whether a graph is being captured, or is about to be. */
bool calls_are_captured(void);

/* CUPTI calls back on entry to a driver call, and again on leaving it. It keeps errno. */
void calls_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data);

/* We are loaded from inside cuInit, too late for its callbacks. These two stand in for them. */
void calls_enter_init(int64_t start_ns);
void calls_leave_init(void);

#endif
