/* Brings the headline's saving and the findings below it into agreement. */
#include "diagnose/headline.h"

#include "diagnose/significance.h"

/* The headline promises a saving from this share of the span on; less would be rounded to 0%. */
enum { WORTH_FIXING_PER_MILLE = 5 };
/* Fixes can save far more together than alone. Hidden notes that close less of that gap than this
 * are not what is missing from the report. */
enum { MIN_SHARE_OF_GAP_PERCENT = 50 };

/* What a finding adds to the headline. */
static int64_t promised_ns(const struct finding *f)
{
    if (f->part_of || has_trait(f->cause, TRAIT_HAS_NO_REMEDY))
        return 0;
    return f->saving_ns;
}

/* What all findings promise, each by itself, beyond the `shown_ns` of those that are printed. */
static int64_t hidden_sum_ns(const struct analysis *a, int64_t shown_ns)
{
    int64_t sum_ns = -shown_ns;

    for (uint32_t i = 0; i < a->findings.count; i++)
        sum_ns += promised_ns(&a->findings.at[i]);
    return sum_ns;
}

/* NULL if no hidden finding promises anything worth a paragraph. A small gain in start-up is not:
 * the headline is about the loop. */
static struct finding *best_hidden_finding(struct analysis *a)
{
    struct finding *best = NULL;
    int64_t best_ns = SIGNIFICANT_NS - 1;

    for (uint32_t i = 0; i < a->findings.count; i++) {
        struct finding *f = &a->findings.at[i];

        if (!f->is_shown && !f->is_before_loop && promised_ns(f) > best_ns) {
            best = f;
            best_ns = promised_ns(best);
        }
    }
    return best;
}

/* No finding promises more than the headline. Of ranks that could not be joined, it is unknown
 * whether the others would follow the one that is mended, so both then say "up to". */
static void cover_findings(struct analysis *a)
{
    int64_t predicted_ns = a->predicted_saving_ns;

    for (uint32_t i = 0; i < a->findings.count; i++) {
        struct finding *f = &a->findings.at[i];

        if (promised_ns(f) - predicted_ns >= SIGNIFICANT_NS)
            a->is_upper_bound = f->is_upper_bound = true;
        a->predicted_saving_ns = max64(a->predicted_saving_ns, promised_ns(f));
    }
}

/* The headline promises only what the findings below it do. While there is room, notes are shown
 * to make up for it. */
static void back_headline(struct analysis *a, int64_t worth_ns)
{
    int64_t sum_ns = 0;
    uint32_t shown = 0;

    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];

        if (f->is_longest_wait || (f->is_shown && !f->part_of && shown++ < MAX_SHOWN))
            sum_ns += promised_ns(f);
    }

    for (; a->predicted_saving_ns - sum_ns >= worth_ns && shown < MAX_SHOWN; shown++) {
        struct finding *note = best_hidden_finding(a);
        int64_t hidden_ns = hidden_sum_ns(a, sum_ns);
        int64_t least_ns = (a->predicted_saving_ns - sum_ns) * MIN_SHARE_OF_GAP_PERCENT / 100;

        if (!note || hidden_ns < worth_ns || (sum_ns >= worth_ns && hidden_ns < least_ns))
            break;

        note->is_shown = true;
        sum_ns += promised_ns(note);
    }

    a->shown_saving_ns = min64(a->predicted_saving_ns, sum_ns);
    a->is_worth_fixing = a->shown_saving_ns >= worth_ns;

    /* The shown fixes may win more together than alone, which is not the hidden ones' merit. */
    a->hidden_saving_ns =
        min64(a->predicted_saving_ns - a->shown_saving_ns, hidden_sum_ns(a, sum_ns));
}

void settle_headline(struct analysis *a)
{
    cover_findings(a);
    back_headline(a, max64(SIGNIFICANT_NS, a->span_ns * WORTH_FIXING_PER_MILLE / 1000));
}
