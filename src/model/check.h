/* Tests the model's rules against a recording: do they predict which calls blocked? */
#ifndef WHYWAIT_MODEL_CHECK_H
#define WHYWAIT_MODEL_CHECK_H

#include "model/model.h"

/* A call counts as blocking if it takes this long, which few calls do without a wait. */
#define BLOCKING_NS (1 * MS)

struct model_check {
    uint64_t calls;     /* that enqueue, wait or free */
    uint64_t blocked;   /* of those, in the recording */
    uint64_t predicted; /* of those, rightly said to block or not to */
    uint64_t broken_orders;
};

/* The prediction uses the table of calls, the ordering rules, the times of the GPU's work, and the
 * order in which the driver took the calls. It does not use how long the call itself took. */
struct model_check model_check(const struct model *m);

#endif
