/* The evidence of `straggler` and `communication`. Their findings are made when a job's ranks are
 * joined, and so these causes have no detector. */
#ifndef WHYWAIT_DIAGNOSE_CAUSES_STRAGGLER_H
#define WHYWAIT_DIAGNOSE_CAUSES_STRAGGLER_H

#include "diagnose/causes.h"

enum lateness {
    LATE_BY_IDLING,   /* its GPU idles, for a known cause */
    LATE_BY_WORK,     /* its GPU computes for longer */
    LATE_UNEXPLAINED, /* it idles, and the trace does not show why */
    LATE_FOR_GOOD,    /* it never comes: the job hangs */
};

struct straggler_evidence {
    enum lateness kind;
    enum cause cause;   /* of the idling */
    bool moves;         /* now one rank is late, now another */
    bool has_same_work; /* its GPU runs as many kernels as the others */
    bool is_per_step;   /* the two times below are for a step, and else for the span */
    int64_t own_ns, usual_ns;
    uint32_t late_ranks;
    const char *late; /* "rank 2", "ranks 2, 5-7" */

    /* Of a hang: */
    const char *waiting, *collective;
    const char *whereabouts[4]; /* of those who have not come; the rest is NULL */
    bool disagrees;             /* all have come, to different operations */
};

struct communication_evidence {
    uint64_t bytes;        /* of one, on average; or 0 */
    int64_t hidden_ns;     /* of their transfers, behind computing */
    bool may_hold_waiting; /* they are unmatched, or ranks are missing */
};

#endif
