/* Fixes that differ from call to call. EDIT_TAILORED stands for one of these. */
#ifndef WHYWAIT_MODEL_CHANGES_H
#define WHYWAIT_MODEL_CHANGES_H

#include "model/model.h"
#include "model/scenario.h"

struct change {
    uint32_t awaits;      /* the node that the call waits for instead, or NONE */
    uint32_t follows;     /* the node that its work follows in place of the last of its stream */
    int64_t work_cut_ns;  /* by which its work shrinks; negative if it grows */
    int64_t pause_cut_ns; /* by which the pause before it shrinks */
    int64_t delay_cut_ns; /* by which its work starts sooner, once it is ready */
};

/* All zero is none. */
struct changes {
    VEC(struct change) list;
    struct map of_call;
    bool has_new_order;
};

/* The call's change, to be filled in. It is valid until the next use of this function. */
struct change *changes_add(struct changes *changes, uint32_t call);
void changes_free(struct changes *changes);

/* What the scenario does to the call. Never NULL. */
const struct change *change_of(const struct scenario *s, uint32_t call);

/* Makes `g`, which is `from` or else empty, the graph `from` with the scenario's new orders. */
void changes_reorder(struct graph *g, const struct graph *from, const struct model *m,
                     const struct scenario *s);

#endif
