/* Follows executable graphs through a recording's calls, to tell what each launch of one held. */
#ifndef WHYWAIT_LOAD_WWT_GRAPHS_H
#define WHYWAIT_LOAD_WWT_GRAPHS_H

#include "load/wwt/recording.h"

struct graph_launch {
    uint32_t call, kernel;
};

/* Starts out as zeros. */
struct graph_tracker {
    struct map graph_of_handle; /* an index in the recording's `graphs` */
    struct map edited;          /* by handle: whether a node was changed since that was read */
    struct map kernel_of_graph; /* the trace's kernel that stands for it, edited or not */

    VEC(struct graph_launch) launches;
    struct map launch_of; /* by correlation */
};

/* For each call that succeeded, in the order of time. A launch gets the direction, the memory and
 * the size of its graph's pageable copies, as if it were one of them. */
void graphs_track(struct graph_tracker *g, struct recording *r, struct call *call,
                  const struct call_record *record);

/* Describes the op that is a whole launch of a graph, counts its kernels, and marks what tracing it
 * cost. */
void graphs_describe_run(struct graph_tracker *g, struct recording *r, struct op *op);

void graphs_free(struct graph_tracker *g);

#endif
