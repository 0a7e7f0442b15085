/* Whether one launch's work must finish before another's starts, and by which chain of rules. */
#ifndef WHYWAIT_MODEL_CHAIN_H
#define WHYWAIT_MODEL_CHAIN_H

#include "model/model.h"

/* From the firmest to the frailest. A chain is as frail as its frailest link. */
enum bond {
    BOND_STREAM,
    BOND_EVENT,
    BOND_LEGACY,
    BOND_HOST_WAIT,
    BOND_HIDDEN_WAIT,
    BOND_INFERRED, /* the timeline suggests it, and no rule on record gives it */
    BOND_NONE,
};

/* `call` comes after the link before it. For a wait, that means that it waited for that. */
struct link {
    enum bond bond;
    uint32_t call;
};

struct chain {
    enum bond frailest;
    VEC(struct link) links;
};

/* The firmest chain from call `from` to the later call `to`. Both must have work. */
struct chain chain_between(const struct model *m, uint32_t from, uint32_t to);

#endif
