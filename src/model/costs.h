/* How long things take in a scenario. */
#ifndef WHYWAIT_MODEL_COSTS_H
#define WHYWAIT_MODEL_COSTS_H

#include "model/replay.h"

struct call_cost {
    int64_t pause_ns; /* the host's other work before the call */
    int64_t own_ns, tail_ns;
    bool waits, waits_for_own;
};

static inline enum replay_edit edit_of(const struct scenario *s, uint32_t call)
{
    return s->fix_of && s->fix_of[call] != NONE ? s->edits[s->fix_of[call]] : EDIT_NONE;
}

static inline int64_t faster(int64_t ns, double speed)
{
    return speed > 0 ? (int64_t)((double)ns / speed) : ns;
}

/* `pause_ns` is as recorded. */
void cost_of_call(const struct model *m, const struct scenario *s, uint32_t index, int64_t pause_ns,
                  struct call_cost *cost);
/* From the hand-over of work to its start on an idle GPU; and from there to its end. */
int64_t latency_of(const struct model *m, const struct scenario *s, const struct node *node);
int64_t length_of(const struct model *m, const struct scenario *s, const struct node *node);

#endif
