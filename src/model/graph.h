/* Gives the model's nodes their edges, by CUDA's ordering rules. */
#ifndef WHYWAIT_MODEL_GRAPH_H
#define WHYWAIT_MODEL_GRAPH_H

#include "model/model.h"

/* The first linking, of the run as recorded. It also sets each node's `before`, gives first times
 * to the nodes that the GPU did not time, and counts the broken orders. */
void graph_link(struct model *m);

/* Adds what the stages since graph_link() have learnt, and makes the graph ready for a replay. */
void graph_complete(struct model *m);

/* Whether a call in the legacy stream is to be treated as if it had a stream of its own. */
typedef bool leaves_legacy_test(const void *closure, uint32_t call);

/* Makes another graph of the same nodes, ready for a replay, in which some calls have left the
 * legacy stream. */
void graph_relink(struct graph *g, const struct model *m, leaves_legacy_test *leaves_legacy,
                  const void *closure);

/* Makes a graph that has its edges ready for a replay. */
void graph_index_successors(struct graph *g, uint32_t node_count);

void graph_free(struct graph *g);

#endif
