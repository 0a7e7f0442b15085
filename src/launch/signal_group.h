/* Tells a signal that was sent to our whole process group, and so has reached the program too, from
 * one that was sent to whywait alone. The kernel does not say which it was. So a watcher process
 * stands in the group: nobody knows its pid, and it gets only what is sent to all. */
#ifndef WHYWAIT_LAUNCH_SIGNAL_GROUP_H
#define WHYWAIT_LAUNCH_SIGNAL_GROUP_H

#include <signal.h>
#include <stdbool.h>

/* From a signal's si_code: whether it came from kill() or its like, and not from the kernel. */
static inline bool is_sent_by_process(int si_code)
{
    return si_code <= SI_USER;
}

/* The signals must be blocked. Returns a handle; with -1, the other two see and do nothing. */
int group_watch_start(const sigset_t *signals);

/* Whether the watcher got this signal too. It may wait a moment for that. */
bool group_watch_saw(int watch, int signal_number);

void group_watch_stop(int watch);

#endif
