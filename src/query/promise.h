/* What the old run's report promised for the findings that the new run has fixed. */
#ifndef WHYWAIT_QUERY_PROMISE_H
#define WHYWAIT_QUERY_PROMISE_H

#include "query/time_change.h"

/* Its times are for the comparison's unit. */
struct fixed_finding {
    const struct finding *was;
    double promised_ns;
    double left_ns; /* that the new run's report still promises for it */
};

struct promise {
    VEC(struct fixed_finding) fixed; /* empty if nothing was fixed */
    double ns, left_ns;              /* for all of them together */
    bool is_upper_bound;
};

/* `pairs` are those of the findings. */
struct promise find_promise(const struct analysis *const runs[RUN_COUNT],
                            const struct pairing *pairs, const struct time_change *time);

#endif
