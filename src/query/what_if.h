/* What a run would have taken had something been different. */
#ifndef WHYWAIT_QUERY_WHAT_IF_H
#define WHYWAIT_QUERY_WHAT_IF_H

#include "diagnose/diagnose.h"
#include "model/check.h"

struct what_if {
    word_list removals;       /* each a cause, a finding's number or place, or "all" */
    struct scenario scenario; /* without fixes */
};

struct prediction {
    char *process;
    int64_t recorded_ns, unchanged_ns;
    int64_t before_ns, after_ns; /* both without the recorder's own cost */
    struct model_check check;
    texts removed, cautions;
};

/* Fails if a removal is no cause and matches no finding. */
bool predict(const struct diagnosis *d, const struct what_if *what_if, struct prediction *p,
             struct error *err);
void prediction_free(struct prediction *p);

#endif
