/* Ctrl-C after the program has ended stops the report. The recordings first get their symbols and
 * the program's end, which could not be added later, or not on another machine. */
#ifndef WHYWAIT_LAUNCH_RESCUE_H
#define WHYWAIT_LAUNCH_RESCUE_H

#include <pthread.h>
#include <stdatomic.h>

#include "load/load.h"

struct rescue {
    const char *folder;
    const texts *recordings;
    const struct run_end *end;
    pthread_mutex_t joining; /* held while pieces are joined; a rescue waits for that */

    bool is_ready;
    atomic_bool is_over;
    pthread_t thread;
};

/* Set the first four members. Call it while the process has no other thread. */
void rescue_prepare(struct rescue *rescue);
/* It does not return if a rescue is under way: whywait then dies of SIGINT. */
void rescue_call_off(struct rescue *rescue);

#endif
