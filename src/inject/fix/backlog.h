/* Cuts a backlog of commands into graphs, so that a loop needs as few different ones as may be. */
#ifndef WHYWAIT_INJECT_FIX_BACKLOG_H
#define WHYWAIT_INJECT_FIX_BACKLOG_H

#include "inject/fix/command.h"

/* Fewer launches than the shortest are no slower one by one. The GPU pauses between two graphs, so
 * the longest is for a deep backlog. */
enum { SHORTEST_GRAPH = 4, USUAL_GRAPH = 16, LONGEST_GRAPH = 64 };

/* How many of the first commands can be the nodes of one graph. */
unsigned backlog_nodes(struct command *const *commands, unsigned count);

/* The length of the graph that is worth having for the first of these nodes, or 0. `is_whole`: no
 * further one can join them. */
unsigned backlog_graph_length(struct command *const *commands, unsigned count, bool is_whole);

#endif
