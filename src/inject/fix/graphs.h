/* Graphs without asking. A backlog of launches whose kernels have come in that order before goes
 * out as one graph, a chain whose nodes get their arguments and grids anew each time. All of this
 * needs the queue's submitting lock. */
#ifndef WHYWAIT_INJECT_FIX_GRAPHS_H
#define WHYWAIT_INJECT_FIX_GRAPHS_H

#include "inject/fix/command.h"

/* The commands are of one stream, whose context is current. `is_whole`: no further one can join
 * them. Returns how many of the first went out as a graph. If that is 0, nothing has reached the
 * GPU. */
unsigned graphs_submit(struct command *const *commands, unsigned count, bool is_whole);

/* Whether earlier graphs keep the stream busy for so long that these may wait for more to come. */
bool graphs_can_wait(struct command *const *commands, unsigned count);

/* Call it before a graph's kernels or its context can go away. */
void graphs_forget(void);

#endif
