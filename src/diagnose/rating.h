/* What savings.c and problems.c share while they rate the fixes of one diagnosis. */
#ifndef WHYWAIT_DIAGNOSE_RATING_H
#define WHYWAIT_DIAGNOSE_RATING_H

#include "diagnose/diagnosis.h"

/* A fix depends on others if without them it gains no more than this share of its saving. */
enum { DEPENDENT_PERCENT = 50 };

/* What a fix is promised. It is what the user gains who makes only that one, unless it depends on
 * others: then it is what it gains on top of those. */
static inline int64_t promise_ns(int64_t alone_ns, int64_t last_ns)
{
    return alone_ns > last_ns * DEPENDENT_PERCENT / 100 ? alone_ns : last_ns;
}

/* Likewise for a loss without a remedy. If fixes that have one win most of the same time, that time
 * is left to them. */
static inline int64_t promise_without_remedy_ns(int64_t alone_ns, int64_t last_ns)
{
    return last_ns <= alone_ns * DEPENDENT_PERCENT / 100 ? last_ns : alone_ns;
}

struct candidate {
    uint32_t group;
    int64_t bound_ns; /* that its fix cannot gain more than */
};

struct rating {
    struct diagnosis *d;
    uint8_t *edits; /* by group; scratch space */
    int64_t unfixed_ns, all_fixed_ns;
    VEC(struct candidate) candidates; /* the groups that have a fix, the most promising first */

    /* Each search gets so many tries of about two replays: for the savings of calls, for partners,
     * and for the savings of idling. Beyond that it makes do with less. */
    int64_t max_tries;
};

/* What is lost if one or two groups stay as they are, while all others are fixed. */
int64_t loss_without(struct rating *r, uint32_t first, uint32_t second);
/* What a group gains, with the others of its problem, while the rest stays as it is. */
int64_t saving_alone_ns(struct rating *r, uint32_t group);

#endif
