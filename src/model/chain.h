/* Whether one launch's work must finish before another's starts, and by which chain of rules. */
#ifndef WHYWAIT_MODEL_CHAIN_H
#define WHYWAIT_MODEL_CHAIN_H

#include "model/model.h"

/* What puts one thing after another, from the strongest guarantee to the weakest. */
enum order_kind {
    ORDER_STREAM,
    ORDER_EVENT,
    ORDER_LEGACY,
    ORDER_HOST_WAIT,   /* the host waited on purpose, and launched afterwards */
    ORDER_HIDDEN_WAIT, /* it waited as a side effect, as in a free */
    ORDER_INFERRED,    /* the timeline suggests it, and no rule on record gives it */
    ORDER_NONE,
};

/* `call` comes after the link before it. If the call is a wait, it waited for that link. */
struct link {
    enum order_kind kind;
    uint32_t call;
};

struct chain {
    enum order_kind weakest; /* of its links; ORDER_NONE if there is no chain */
    VEC(struct link) links;  /* the caller frees them */
};

/* The chain from call `from` to call `to` whose weakest link is strongest. Both must have work.
 * There is none if the driver took `to` first. */
struct chain chain_between(const struct model *m, uint32_t from, uint32_t to);

#endif
