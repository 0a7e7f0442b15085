/* Puts an analysis's findings in order, and picks those that are shown without --all. */
#include <string.h>

#include "diagnose/analysis.h"
#include "diagnose/headline.h"
#include "diagnose/significance.h"

/* Even a healthy program is shown its longest wait, unless that is no more than a few launches. */
#define MIN_LONGEST_WAIT_NS (100 * US)

/* Host code that is not the largest loss is shown from this share of the span on. */
enum { SHOWN_HOST_CODE_PERCENT = 10 };

static int64_t lost_ns(const struct finding *f)
{
    return has_trait(f->cause, TRAIT_IS_IDLING) ? f->idle_after_ns : f->blocked_ns;
}

/* Errors first, and then by saving. Notes, whose savings are noise, go by the time lost. */
static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    if (a->severity != b->severity)
        return compare64(b->severity, a->severity);
    if (a->is_start_up != b->is_start_up)
        return compare64(a->is_start_up, b->is_start_up);
    if (a->severity != SEVERITY_NOTE && a->saving_ns != b->saving_ns)
        return compare64(b->saving_ns, a->saving_ns);
    if (lost_ns(a) != lost_ns(b))
        return compare64(lost_ns(b), lost_ns(a));

    /* The rest only makes the order the same in every run of whywait. */
    if (a->cause != b->cause)
        return compare64(a->cause, b->cause);
    if (a->site.line != b->site.line)
        return compare64(a->site.line, b->site.line);
    if (a->count != b->count)
        return compare64((int64_t)b->count, (int64_t)a->count);
    if (strcmp(a->api, b->api) != 0)
        return strcmp(a->api, b->api);
    if (a->kernel && b->kernel && strcmp(a->kernel, b->kernel) != 0)
        return strcmp(a->kernel, b->kernel);
    if (strcmp(a->process, b->process) != 0)
        return strverscmp(a->process, b->process);
    return compare64(a->group, b->group);
}

/* NULL if the host hardly waited. */
static const struct finding *longest_wait(const struct analysis *a)
{
    const struct finding *longest = NULL;
    int64_t longest_ns = MIN_LONGEST_WAIT_NS;

    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];

        if (!f->is_start_up && f->waited_for.count && f->blocked_ns > longest_ns) {
            longest = f;
            longest_ns = f->blocked_ns;
        }
    }
    return longest;
}

static bool explains_wait(const struct finding *f, const struct finding *wait)
{
    return wait && has_trait(f->cause, TRAIT_EXPLAINS_WAIT) &&
           strcmp(f->kernel, wait->waited_for.at[0].name) == 0;
}

static bool is_large_loss(const struct analysis *a, const struct finding *f)
{
    if (!has_trait(f->cause, TRAIT_HAS_NO_REMEDY) || f->saving_percent < WARNING_PERCENT)
        return false;

    for (uint32_t i = 0; i < a->findings.count; i++)
        if (a->findings.at[i].saving_ns > f->saving_ns)
            return f->saving_percent >= SHOWN_HOST_CODE_PERCENT;
    return true;
}

/* The largest loss comes right after the errors, even if it has no remedy and so is a note. */
static void promote_largest_loss(struct analysis *a)
{
    struct finding *all = a->findings.at;
    uint32_t largest = 0;

    for (uint32_t i = 0; i < a->findings.count; i++)
        if (all[i].saving_ns > all[largest].saving_ns)
            largest = i;
    if (!largest || !is_large_loss(a, &all[largest]))
        return;

    struct finding loss = all[largest];

    for (; largest && all[largest - 1].severity != SEVERITY_ERROR; largest--)
        all[largest] = all[largest - 1];
    all[largest] = loss;
}

/* In a job, a finding's lead may itself follow another, in the process where it is worst. */
static void link_parts(struct analysis *a)
{
    struct map leads = {0};

    for (uint32_t i = 0; i < a->findings.count; i++) {
        struct finding *f = &a->findings.at[i];

        f->part_of = f->parts = 0;
        if (f->lead_identity == f->identity)
            map_set(&leads, f->identity, i);
    }

    for (uint32_t i = 0; i < a->findings.count; i++) {
        struct finding *f = &a->findings.at[i];
        uint32_t lead = map_get(&leads, f->lead_identity);

        if (lead != NONE && lead != i) {
            f->part_of = a->findings.at[lead].id;
            a->findings.at[lead].parts++;
            a->findings.at[lead].is_longest_wait |= f->is_longest_wait;
            a->findings.at[lead].is_upper_bound |= f->is_upper_bound;
        }
    }
    map_free(&leads);
}

void analysis_rank(struct analysis *a)
{
    VEC_SORT(&a->findings, compare_findings);
    promote_largest_loss(a);

    const struct finding *longest = longest_wait(a);

    for (uint32_t i = 0; i < a->findings.count; i++) {
        struct finding *f = &a->findings.at[i];

        f->id = i + 1;
        f->is_longest_wait = f == longest;
        f->is_shown = f->severity != SEVERITY_NOTE || f == longest || explains_wait(f, longest) ||
                      is_large_loss(a, f);
    }
    link_parts(a);
    settle_headline(a);
    digests_rank(&a->digests, a->findings.at, a->findings.count);
    charts_rank(&a->charts, a->findings.at, a->findings.count);
}

bool analysis_has(const struct analysis *a, enum severity severity)
{
    for (uint32_t i = 0; i < a->findings.count; i++)
        if (a->findings.at[i].severity >= severity)
            return true;
    return false;
}
