/* Runs the user's program as if whywait were not there. */
#ifndef WHYWAIT_LAUNCH_CHILD_H
#define WHYWAIT_LAUNCH_CHILD_H

#include "base/clock.h"
#include "load/load.h"

/* The statuses that a shell gives. */
enum {
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128, /* plus the number of the signal that ended the program */
};

/* The time that a process gets to end, and to close its recording, after it was told to stop. */
#define GRACE_NS (2 * SECOND)

/* Only a parent is told of a process's end. Others look this often. */
#define END_POLL_NS (5 * MS)

/* Runs `argv`, which ends with NULL, in whywait's environment, and waits for its end. `timeout_s`
 * is 0 for none. It fails only if the program cannot be started; `end` is filled even then. */
bool child_run(const char *const *argv, double timeout_s, struct run_end *end, struct error *err);

/* Whether it is a signal by which a user or a scheduler asks a program to end. */
bool is_stop_request(int signal_number);

#endif
