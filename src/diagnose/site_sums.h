/* For causes that a single call cannot show: finds the sites whose calls together cost time. */
#ifndef WHYWAIT_DIAGNOSE_SITE_SUMS_H
#define WHYWAIT_DIAGNOSE_SITE_SUMS_H

#include "diagnose/diagnosis.h"

typedef bool call_test(const struct diagnosis *d, uint32_t call);

struct site_sum {
    uint64_t key, calls;
    int64_t own_ns, blocked_ns;
    int64_t longest_ns;   /* of one call's own time */
    int64_t outside_ns;   /* in a slice: of its own calls outside the span */
    uint32_t work_before; /* how much work the GPU had been given at its first call */
    bool is_set_up;       /* a library made all these calls in one go, with no work between them */
};

struct site_sums {
    call_test *test;
    VEC(struct site_sum) list;
    struct map index;
    bool has_costly;
};

/* Sums up the calls within the span that pass the test, by site and name. */
struct site_sums sum_sites(struct diagnosis *d, call_test *test);
void site_sums_free(struct site_sums *sums);

/* Whether a call is among those, at a site whose calls repeat, hardly wait, and take notable time.
 */
bool is_at_costly_site(const struct diagnosis *d, const struct site_sums *sums, uint32_t call);

/* Adds an occurrence that loses all of the call's time, however short. Returns its group, or NONE.
 */
uint32_t add_whole_call(struct diagnosis *d, enum cause cause, uint32_t call);

#endif
