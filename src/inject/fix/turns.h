/* Never slower, for `free` and `upload`: each is timed in turns with and without, by the audit that
 * the queue has, and stands aside where it gains nothing. */
#ifndef WHYWAIT_INJECT_FIX_TURNS_H
#define WHYWAIT_INJECT_FIX_TURNS_H

#include "inject/fix/audit.h"
#include "inject/fix/gpu.h"

/* A fix costs up to 10 µs, which is 4% where calls come as quickly as this. The first audit starts
 * as soon as a short turn's calls have come quicker, and all turns are then short. */
enum { FREQUENT_CALL_NS = 250000, SHORT_TURN_CALLS = 64 };

struct turns {
    pthread_mutex_t lock; /* guards what follows; never held over a call of the driver */
    struct audit audit;
    int64_t stretch_start_ns;

    /* That are left of a verdict against the fix. It needs no lock: a race only shifts the end. */
    _Atomic uint64_t pause_calls;
};

/* Counts a call of the program's, and returns whether the fix applies to it. It may finish the
 * context's deferred waits, so the caller must hold none of our locks. */
bool turns_admit(struct turns *turns, struct gpu *gpu, const char *call);

#endif
