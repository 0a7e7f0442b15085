/* The stages of model_new(), in their order. */
#ifndef WHYWAIT_MODEL_BUILD_H
#define WHYWAIT_MODEL_BUILD_H

#include "model/model.h"

/* The two clocks differ by microseconds, and by more in traces of old profilers. */
static inline int64_t slack_ns(const struct call *call)
{
    return 20 * US + call_ns(call) / 50;
}

#define USUAL_TAIL_NS (5 * US) /* from the end of the work to the return of its wait */

/* The call's step, which from now on it does not share. The next such step may move it. */
struct wait_info *own_step(struct model *m, uint32_t call);

/* Sets each step's hold and scope, and makes the nodes. */
void find_holds(struct model *m);

/* Says of a call whether it keeps off the legacy stream's ordering. */
typedef bool legacy_test(const void *closure, uint32_t call);

/* Applies CUDA's ordering rules to the recorded run. The nodes learn their neighbours, and the
 * times that the GPU did not record. */
void graph_link(struct model *m);
/* Adds what find_timing() has learnt, and makes the graph ready for a replay. */
void graph_complete(struct model *m);
/* Likewise the graph of a run in which some calls keep apart. */
void graph_relink(struct graph *g, const struct model *m, legacy_test *is_apart,
                  const void *closure);
void graph_free(struct graph *g);

/* Splits recorded times into waiting and own work. */
void find_timing(struct model *m);
/* Sets each node's unit, share and work. `crowded_until_ns`, by node, gets the time at which its
 * unit last got room before it started. */
void find_shares(struct model *m, int64_t *crowded_until_ns);

void find_handovers(struct model *m);

/* Allocated, by call: the node that must end before a stream of that depth has room for its work,
 * or NONE. */
uint32_t *find_queue_limits(const struct model *m, int64_t depth);

#endif
