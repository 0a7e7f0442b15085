/* whywait cannot see an edit. It takes a finding for fixed if that has lost most of its saving. */
#include "query/promise.h"

#include <math.h>

#include "diagnose/significance.h"

/* A saving comes from a replay of noisy times, but does not halve by chance. */
enum { MAX_LEFT_PERCENT = 50 };

static double saving_ns(const struct finding *f, double scale)
{
    return (double)f->saving_in_span_ns * scale;
}

/* A finding without a partner may have been edited beyond recognition, and not fixed. So it is held
 * against the new findings of its cause. */
static double left_ns(const struct analysis *new, const struct pairing *pairs, uint32_t partner,
                      enum cause cause, double scale)
{
    if (partner != NONE)
        return saving_ns(&new->findings.at[partner], scale);

    double largest_ns = 0;
    for (uint32_t i = 0; i < new->findings.count; i++)
        if (pairs->partner[NEW][i] == NONE && new->findings.at[i].cause == cause)
            largest_ns = fmax(largest_ns, saving_ns(&new->findings.at[i], scale));
    return largest_ns;
}

/* A loss without a remedy, such as host-code, has a cost and promises nothing. */
static bool made_promise(const struct finding *f)
{
    return !f->part_of && !f->is_start_up && !has_trait(f->cause, TRAIT_HAS_NO_REMEDY) &&
           f->saving_in_span_ns > 0;
}

struct promise find_promise(const struct analysis *const runs[RUN_COUNT],
                            const struct pairing *pairs, const struct time_change *time)
{
    struct promise promise = {0};

    for (uint32_t i = 0; time->unit != UNIT_NONE && i < runs[OLD]->findings.count; i++) {
        const struct finding *f = &runs[OLD]->findings.at[i];
        struct fixed_finding fixed = {
            .was = f,
            .promised_ns = saving_ns(f, time->scale[OLD]),
            .left_ns =
                left_ns(runs[NEW], pairs, pairs->partner[OLD][i], f->cause, time->scale[NEW]),
        };
        bool mattered =
            made_promise(f) && fixed.promised_ns * 100 >= time->ns[OLD] * WARNING_PERCENT;

        if (mattered && fixed.left_ns * 100 <= fixed.promised_ns * MAX_LEFT_PERCENT) {
            VEC_PUSH(&promise.fixed, fixed);
            promise.ns += fixed.promised_ns;
            promise.left_ns += fixed.left_ns;
            promise.is_upper_bound |= f->is_upper_bound;
        }
    }

    /* Fixes that win the same time do not add up, so the old headline's saving is their limit. */
    promise.ns = fmin(promise.ns, (double)runs[OLD]->predicted_saving_ns * time->scale[OLD]);
    promise.ns = fmin(promise.ns, time->ns[OLD]);
    return promise;
}
