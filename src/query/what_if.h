/* Answers `whywait replay`: how long a run would have taken had something been different. */
#ifndef WHYWAIT_QUERY_WHAT_IF_H
#define WHYWAIT_QUERY_WHAT_IF_H

#include "diagnose/diagnose.h"
#include "model/check.h"

struct what_if {
    word_list removals;       /* each a cause, a finding's number, its FILE:LINE, or "all" */
    struct scenario scenario; /* all other changes; its fixes are not used */

    /* The report whose numbers the user has read, which may be that of many processes. NULL if no
     * removal is a number. */
    const struct analysis *report;
};

struct prediction {
    char *process;
    int64_t recorded_ns;
    int64_t unchanged_ns;        /* a replay of the run as it was recorded */
    int64_t before_ns, after_ns; /* without and with the changes; neither has the recorder's cost */
    struct model_check check;
    texts removed, cautions;
};

bool is_finding_number(const char *removal);

/* Fails if a removal is no cause and matches no finding. Call prediction_free() in either case. */
bool predict(const struct diagnosis *d, const struct what_if *what_if, struct prediction *p,
             struct error *err);
void prediction_free(struct prediction *p);

#endif
