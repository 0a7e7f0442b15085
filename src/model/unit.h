/* A part of a GPU that work shares: its multiprocessors, or a copy engine.
 *
 * Work may start while the shares of what is running leave any room. If they then add up to more
 * than the whole, all of it slows down in proportion: at a load of 150%, by a factor of 1.5.
 *
 * Each unit has a clock that slows down in the same way. A piece of work that needs 10 ms ends when
 * that clock has gone 10 ms further, whatever starts or ends meanwhile. So the order of the ends
 * never changes, and one heap can hold them. */
#ifndef WHYWAIT_MODEL_UNIT_H
#define WHYWAIT_MODEL_UNIT_H

#include "model/heap.h"
#include "model/model.h"

struct unit_state {
    int64_t now_ns;   /* the real time up to which the unit has been advanced */
    int64_t clock_ns; /* the unit's own clock at that time */
    int64_t load;     /* the sum of the running shares */
    heap running;
};

static inline bool unit_has_room(const struct unit_state *u)
{
    return u->load < WHOLE_UNIT;
}

/* Must be called before each change of the load. */
static inline void unit_advance(struct unit_state *u, int64_t to_ns)
{
    int64_t passed_ns = to_ns - u->now_ns;

    if (u->load > WHOLE_UNIT)
        passed_ns = (int64_t)((double)passed_ns * WHOLE_UNIT / (double)u->load);

    u->clock_ns += passed_ns;
    u->now_ns = to_ns;
}

/* The real time at which the unit's clock will read `clock_ns`, if the load stays as it is. */
static inline int64_t unit_real_time_ns(const struct unit_state *u, int64_t clock_ns)
{
    int64_t left_ns = max64(0, clock_ns - u->clock_ns);

    if (u->load > WHOLE_UNIT)
        left_ns = (int64_t)((double)left_ns * (double)u->load / WHOLE_UNIT);
    return u->now_ns + left_ns;
}

/* The units of all devices are numbered together. */
static inline uint32_t unit_count(const struct model *m)
{
    return m->trace->devices.count * UNIT_COUNT;
}

static inline uint32_t unit_of(const struct model *m, const struct node *node)
{
    const struct trace *t = m->trace;
    uint32_t device = t->contexts.at[t->calls.at[node->call].context].device;

    return device * UNIT_COUNT + node->unit;
}

#endif
