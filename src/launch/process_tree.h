/* Signals a process and all that it has started. */
#ifndef WHYWAIT_LAUNCH_PROCESS_TREE_H
#define WHYWAIT_LAUNCH_PROCESS_TREE_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/alloc.h"

/* The processes that were signalled. They are kept, since /proc no longer lists a child under a
 * parent that has died. */
typedef VEC(pid_t) process_tree;

/* Signals `root` and its descendants, and adds them to `tree`. */
void process_tree_signal(process_tree *tree, pid_t root, int signal_number);

/* Forgets those that have ended, whose pids may be given out again. Returns whether any is left. */
bool process_tree_is_running(process_tree *tree);

/* Kills those that are left, and their descendants. */
void process_tree_kill(process_tree *tree);

#endif
