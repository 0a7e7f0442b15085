/* Runs a recorded program again under CUDA's rules, with something changed. */
#ifndef WHYWAIT_MODEL_REPLAY_H
#define WHYWAIT_MODEL_REPLAY_H

#include "model/model.h"
#include "model/scenario.h"

/* When everything happened in a replay. */
struct timeline {
    int64_t *call_start_ns, *call_end_ns; /* by call; the start is when the driver took it */
    int64_t *node_start_ns, *node_end_ns; /* by node */
};

/* Returns the time at which host and GPU have both finished. `timeline` may be NULL. */
int64_t replay(const struct model *m, const struct scenario *scenario, struct timeline *timeline);
void timeline_free(struct timeline *timeline);

/* The same, with only the ends of the nodes, which is far quicker. They are allocated. A node that
 * the replay does not get to keeps its recorded end. */
int64_t replay_ends(const struct model *m, const struct scenario *scenario, int64_t **node_end_ns);

/* The same, without a timeline. `pending_ns` is indexed like the model's `waits`. It gets how long
 * each call waited for earlier work, or would have waited without its fix. */
int64_t replay_pending(const struct model *m, const struct scenario *scenario, int64_t *pending_ns);

#endif
