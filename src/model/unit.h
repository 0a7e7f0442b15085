/* A part of a GPU that work shares: its multiprocessors, or a copy engine.
 *
 * Work may start while the shares of what is running leave any room. If they then add up to more
 * than the whole, all of it slows down in proportion. The unit's own clock counts work done, so
 * each piece ends at a fixed reading of it, and one heap holds them all. */
#ifndef WHYWAIT_MODEL_UNIT_H
#define WHYWAIT_MODEL_UNIT_H

#include "model/heap.h"
#include "model/model.h"

struct unit_state {
    int64_t at_ns, done_ns; /* the last real time looked at, and the unit's clock then */
    int64_t load;           /* the sum of the running shares */
    heap running;
};

static inline bool unit_has_room(const struct unit_state *u)
{
    return u->load < WHOLE_UNIT;
}

static inline void unit_advance(struct unit_state *u, int64_t to_ns)
{
    int64_t passed_ns = to_ns - u->at_ns;
    if (u->load > WHOLE_UNIT)
        passed_ns = (int64_t)((double)passed_ns * WHOLE_UNIT / (double)u->load);
    u->done_ns += passed_ns;
    u->at_ns = to_ns;
}

static inline uint32_t unit_of(const struct model *m, const struct node *node)
{
    const struct trace *t = m->trace;
    return t->contexts.at[t->calls.at[node->call].context].device * UNIT_COUNT + node->unit;
}

#endif
