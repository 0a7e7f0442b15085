/* Whether one launch's work must finish before another's starts, and by which chain of rules. */
#ifndef WHYWAIT_MODEL_CHAIN_H
#define WHYWAIT_MODEL_CHAIN_H

#include "model/model.h"

/* From the firmest to the weakest. A chain is as frail as its weakest link. */
enum order_kind {
    ORDER_STREAM,
    ORDER_EVENT,
    ORDER_LEGACY,
    ORDER_HOST_WAIT,
    ORDER_HIDDEN_WAIT,
    ORDER_INFERRED, /* the timeline suggests it, and no rule on record gives it */
    ORDER_NONE,
};

/* `call` comes after the link before it. For a wait, that means that it waited for that. */
struct link {
    enum order_kind kind;
    uint32_t call;
};

struct chain {
    enum order_kind weakest;
    VEC(struct link) links;
};

/* The firmest chain from call `from` to the later call `to`. Both must have work. */
struct chain chain_between(const struct model *m, uint32_t from, uint32_t to);

#endif
