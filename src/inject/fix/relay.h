/* The driver's data lie in the cache of the core that used them last, and fetching them costs
 * another core more than a launch does. So a wait or a small download that follows queued work is
 * made by the submit thread, while the program's thread waits for the result. */
#ifndef WHYWAIT_INJECT_FIX_RELAY_H
#define WHYWAIT_INJECT_FIX_RELAY_H

#include "inject/fix/call.h"

/* Beyond this, copying the bytes once more costs what the relay saves. */
enum { MAX_RELAYED_BYTES = 16 << 10 };

/* Whether the call gives the same on another thread, and no other thread can need the queue
 * meanwhile. Needs queue_lock. */
bool relay_suits(const struct call *call);

/* The queue must be empty. Returns false if the submit thread does not take the call at once; the
 * caller must then make it. */
bool relay_call(const struct call *call, CUresult *result);

/* For the submit thread. Returns whether there was a call to make. */
bool relay_serve(void);

#endif
