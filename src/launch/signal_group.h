/* Tells a signal that was sent to our whole process group, and so has reached the program too, from
 * one that was sent to whywait alone. The kernel does not say; a bystander in the group does. */
#ifndef WHYWAIT_LAUNCH_SIGNAL_GROUP_H
#define WHYWAIT_LAUNCH_SIGNAL_GROUP_H

#include <signal.h>
#include <stdbool.h>

/* The signals must be blocked. Returns a descriptor, or -1; closing it ends the bystander. */
int group_watch(const sigset_t *signals);
bool group_got_too(int watch, int signal_number);

#endif
