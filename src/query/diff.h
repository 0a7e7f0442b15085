/* Compares two runs of a program: their times, and finding against finding. */
#ifndef WHYWAIT_QUERY_DIFF_H
#define WHYWAIT_QUERY_DIFF_H

#include "query/promise.h"

/* "Worse" and "better" mean a change of severity, not of time. */
enum change_kind {
    CHANGE_NEW,
    CHANGE_WORSE,
    CHANGE_BETTER,
    CHANGE_GONE,
    CHANGE_SAME,
    CHANGE_COUNT
};

extern const char *const change_names[CHANGE_COUNT];

struct change {
    enum change_kind kind;
    const struct finding *was; /* NULL if it is new */
    const struct finding *now; /* NULL if it is gone */
};

/* It borrows the analyses. */
struct comparison {
    const struct analysis *runs[RUN_COUNT];

    struct time_change time;
    struct promise promise;
    texts warnings; /* why the times may not be comparable */

    VEC(struct change) changes; /* by kind, then in the order of their reports */
    uint32_t counts[CHANGE_COUNT];
};

struct comparison compare_analyses(const struct analysis *old, const struct analysis *new);
void comparison_free(struct comparison *c);

/* The finding as it is now or, if it is gone, as it was. */
static inline const struct finding *latest_finding(const struct change *change)
{
    return change->now ? change->now : change->was;
}

static inline bool is_regression(const struct change *change)
{
    return change->kind == CHANGE_NEW || change->kind == CHANGE_WORSE;
}

#endif
