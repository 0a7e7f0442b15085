/* The first piece's analysis becomes the sum's. Findings and steps have files of their own. */
#include "diagnose/sum.h"

#include <stdlib.h>
#include <string.h>

#include "diagnose/digest_sums.h"
#include "diagnose/finding_sums.h"
#include "diagnose/idle_lines.h"
#include "diagnose/queue_advice.h"
#include "diagnose/step_sums.h"
#include "diagnose/summary.h"

/* A doubt about the savings stays if the pieces that raise it make up this share of the run. */
enum { MIN_DOUBTED_PERCENT = 10 };

typedef VEC(struct device_budget) device_budgets;

struct summand {
    struct analysis *analysis;
    struct piece_steps steps;
    device_budgets devices; /* even if there is only one */
    int64_t calls_saving_ns;
    bool is_selection;
    bool has_one_site[CAUSE_COUNT]; /* its one finding is about the whole process */
};

struct sum {
    struct analysis *analysis;
    struct finding_sums findings;
    struct step_sums steps;
    device_budgets devices;
    int64_t doubted_ns[DOUBT_COUNT];
    int64_t calls_saving_ns;
    int64_t upper_bound_ns; /* the savings of the pieces whose headline says "up to" */
    bool is_selection;
    bool has_one_site[CAUSE_COUNT];
};

/* The trace's own counts have the margins in them. */
static void count_own_events(const struct diagnosis *d, struct analysis *a)
{
    const struct trace *t = d->t;

    a->kernels = 0;
    for (uint32_t i = 0; i < t->ops.count; i++) {
        const struct op *op = &t->ops.at[i];
        const struct kernel *kernel = op->kernel == NONE ? NULL : &t->kernels.at[op->kernel];

        if (op->kind == OP_KERNEL && is_own_call(d, op->call))
            a->kernels += kernel && kernel->graph_content ? kernel->graph_kernels : 1;
    }

    /* These two are known for the whole file. */
    a->api_calls = t->slice.has_before ? 0 : t->slice.outline->calls;
    if (t->slice.has_before)
        a->dropped = 0;
}

struct summand *summand_of(const struct diagnosis *d)
{
    struct summand *summand = xmalloc(sizeof *summand);

    *summand = (struct summand){
        .analysis = diagnosis_analysis(d),
        .steps = piece_steps_of(d),
        .calls_saving_ns = d->calls_saving_ns,
        .is_selection = d->regions.selected.count,
    };

    for (uint32_t i = 0; i < d->idle.devices.count; i++)
        VEC_PUSH(&summand->devices, d->idle.devices.at[i]);
    for (uint32_t i = 0; i < d->groups.count; i++)
        if (d->groups.at[i].worst.grouping == GROUP_WHOLE_PROCESS)
            summand->has_one_site[d->groups.at[i].worst.cause] = true;

    if (d->t->slice.outline)
        count_own_events(d, summand->analysis);
    return summand;
}

static void summand_free(struct summand *summand)
{
    piece_steps_free(&summand->steps);
    free(summand->devices.at);
    free(summand);
}

struct analysis *summand_alone(struct summand *summand)
{
    struct analysis *a = summand->analysis;

    summand_free(summand);
    return a;
}

struct sum *sum_new(void)
{
    return xcalloc(1, sizeof(struct sum));
}

static void add_device(device_budgets *devices, const struct device_budget *more)
{
    uint32_t at = 0;

    while (at < devices->count && devices->at[at].id != more->id)
        at++;
    if (at == devices->count)
        VEC_PUSH(devices, (struct device_budget){.id = more->id});

    for (enum work_class class = 0; class < WORK_CLASS_COUNT; class ++)
        devices->at[at].work_ns[class] += more->work_ns[class];
}

static void take_doubts(struct sum *sum, const struct analysis *part)
{
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
        if (part->doubts.has[doubt])
            sum->doubted_ns[doubt] += part->wall_ns;
}

static void add_totals(struct analysis *whole, struct analysis *part)
{
    whole->api_calls += part->api_calls;
    whole->kernels += part->kernels;
    whole->dropped += part->dropped;
    whole->wall_ns += part->wall_ns;
    whole->judged_ns += part->judged_ns;
    whole->span_ns += part->span_ns;
    whole->host_wait_ns += part->host_wait_ns;
    whole->gpu_busy_ns += part->gpu_busy_ns;
    whole->overlap_ns += part->overlap_ns;
    whole->predicted_saving_ns += part->predicted_saving_ns;
    whole->replay_error_ns += part->replay_error_ns;
    whole->queue_gain.calls += part->queue_gain.calls;
    whole->queue_gain.ns += part->queue_gain.ns;
    budget_merge(&whole->budget, &part->budget);

    for (uint32_t i = 0; i < part->uses.count; i++)
        gpu_uses_add(&whole->uses, part->uses.at[i]);

    notices_move(&whole->notices, &part->notices);

    for (uint32_t i = 0; i < part->charts.count; i++)
        VEC_PUSH(&whole->charts, part->charts.at[i]);
    part->charts.count = 0;

    if (!whole->why_incomplete)
        whole->why_incomplete = copy_or_null(part->why_incomplete);
}

void sum_add(struct sum *sum, struct summand *summand)
{
    struct analysis *part = summand->analysis;
    uint32_t steps_before = step_sums_add(&sum->steps, &summand->steps, &part->steps,
                                          sum->analysis ? sum->analysis->wall_ns : 0);

    finding_sums_add(&sum->findings, part);
    take_doubts(sum, part);

    for (uint32_t i = 0; i < summand->devices.count; i++)
        add_device(&sum->devices, &summand->devices.at[i]);
    if (part->is_upper_bound)
        sum->upper_bound_ns += part->predicted_saving_ns;
    sum->calls_saving_ns += summand->calls_saving_ns;
    sum->is_selection |= summand->is_selection;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        sum->has_one_site[cause] |= summand->has_one_site[cause];

    if (sum->analysis) {
        add_totals(sum->analysis, part);
        digest_add(&sum->analysis->digests, &part->digests, steps_before);
        analysis_free(part);
    } else {
        sum->analysis = part;
    }
    summand_free(summand);
}

/* Unknown if it has no finding. Borrowed. */
static struct location site_of_cause(const struct analysis *a, enum cause cause)
{
    for (uint32_t i = 0; i < a->findings.count; i++)
        if (a->findings.at[i].cause == cause)
            return a->findings.at[i].site;
    return (struct location){0};
}

/* Each piece has chosen a site for such a cause. The budget gets the one that the finding has. */
static void gather_at_site(struct budget *budget, enum cause cause, struct location site)
{
    struct idle_entry all = {.cause = cause};
    uint32_t kept = 0;

    for (uint32_t i = 0; i < budget->idle.count; i++) {
        struct idle_entry entry = budget->idle.at[i];
        bool is_at_site = entry.site.line == site.line && entry.site.offset == site.offset;

        if (entry.cause != cause) {
            budget->idle.at[kept++] = entry;
            continue;
        }

        entry.ns += all.ns;
        if (is_at_site || (site.is_known && !all.site.is_known)) {
            location_free(&all.site);
            all = entry;
        } else {
            location_free(&entry.site);
            all.ns = entry.ns;
        }
    }

    budget->idle.count = kept;
    if (all.ns)
        VEC_PUSH(&budget->idle, all);
}

/* A GPU that has no work in a piece idles there, for no known reason. */
static void finish_budget(const struct sum *sum, struct analysis *a)
{
    struct budget *budget = &a->budget;

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (sum->has_one_site[cause])
            gather_at_site(budget, cause, site_of_cause(a, cause));

    budget->gpus = sum->devices.count;
    budget->span_ns = a->span_ns * budget->gpus;

    budget->devices.count = 0;
    for (uint32_t i = 0; sum->devices.count > 1 && i < sum->devices.count; i++)
        VEC_PUSH(&budget->devices, sum->devices.at[i]);
}

static bool is_too_little(const struct budget *budget, const struct finding *f)
{
    const struct cause_info *cause = cause_info(f->cause);

    if (!(cause->traits & TRAIT_IS_IDLING))
        return false;
    return !is_notable_in(f->span_ns, f->idle_after_ns) ||
           idle_ns_of(budget, f->cause) < budget->span_ns / 100 * cause->min_idle_percent;
}

/* Idling that stands out in some pieces may be too little for a finding about the run. The headline
 * then loses its saving, as far as the fixes of calls do not win the same time. */
static void drop_little_idling(const struct sum *sum, struct analysis *a)
{
    int64_t dropped_ns = 0;
    bool has_other_remedy = false;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < a->findings.count; i++) {
        struct finding *f = &a->findings.at[i];
        bool has_remedy =
            has_trait(f->cause, TRAIT_IS_IDLING) && !has_trait(f->cause, TRAIT_HAS_NO_REMEDY);

        if (is_too_little(&a->budget, f)) {
            dropped_ns += has_remedy ? f->saving_ns : 0;
            finding_free(f);
        } else {
            has_other_remedy |= has_remedy;
            a->findings.at[kept++] = *f;
        }
    }
    a->findings.count = kept;

    if (dropped_ns)
        a->predicted_saving_ns =
            max64(sum->calls_saving_ns, has_other_remedy ? a->predicted_saving_ns - dropped_ns : 0);
}

static void finish_doubts(const struct sum *sum, struct analysis *a)
{
    int64_t min_ns = max64(1, a->wall_ns / 100 * MIN_DOUBTED_PERCENT);

    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
        a->doubts.has[doubt] = sum->doubted_ns[doubt] >= min_ns;
}

struct analysis *sum_finish(struct sum *sum)
{
    struct analysis *a = sum->analysis;

    step_summary_free(&a->steps);
    a->steps = step_sums_finish(&sum->steps);
    finding_sums_finish(&sum->findings, a,
                        (struct yardstick){
                            .run_ns = a->wall_ns,
                            .span_ns = a->span_ns,
                            .steps = a->steps.count,
                            .is_selection = sum->is_selection,
                        });
    drop_little_idling(sum, a);
    finish_budget(sum, a);
    finish_doubts(sum, a);
    digest_finish(a);

    a->largest_saving_ns = a->predicted_saving_ns;
    a->wall_after_ns = a->wall_ns - a->predicted_saving_ns;
    a->is_upper_bound = sum->upper_bound_ns > a->predicted_saving_ns / 100 * UPPER_BOUND_PERCENT;
    analysis_rank(a);
    advise_queueing(a);

    free(sum->devices.at);
    free(sum);
    return a;
}
