/* A finding keeps the place and the evidence of the piece in which it is worst, and has the times
 * and counts of all. What is judged by a threshold is judged anew from those. */
#include "diagnose/finding_sums.h"

#include <stdlib.h>
#include <string.h>

#include "diagnose/gather.h"
#include "diagnose/leads.h"
#include "diagnose/rating.h"
#include "diagnose/significance.h"

/* The pieces that have a finding at one site. Only one about many lines can have several. */
struct at_site {
    struct finding finding;
    int64_t worst_ns; /* lost in the piece that it stands for */
};

struct finding_sum {
    VEC(struct at_site) sites;
    struct finding finding; /* of all those, at the end */
    int64_t estimated_ns;   /* of its saving */

    uint32_t pieces, joined_pieces; /* that have it, and that have it in a problem with others */
    uint64_t partner;               /* the identity of some lead that it has followed, or 0 */
};

static int compare_awaited(const void *left, const void *right)
{
    const struct awaited *a = left, *b = right;

    return compare64(b->ns, a->ns);
}

static bool is_same_site(const struct location *a, const struct location *b)
{
    return a->line == b->line &&
           (a->file && b->file ? strcmp(a->file, b->file) == 0 : a->offset == b->offset);
}

static bool is_same_work(const struct awaited *a, const struct awaited *b)
{
    return a->stream_id == b->stream_id && a->site.line == b->site.line &&
           a->site.offset == b->site.offset && strcmp(a->name, b->name) == 0;
}

static void add_awaited(struct finding *sum, struct finding *part)
{
    for (uint32_t i = 0; i < part->waited_for.count; i++) {
        struct awaited *more = &part->waited_for.at[i];
        uint32_t at = 0;

        while (at < sum->waited_for.count && !is_same_work(&sum->waited_for.at[at], more))
            at++;

        if (at < sum->waited_for.count) {
            sum->waited_for.at[at].ns += more->ns;
        } else if (at < MAX_AWAITED) {
            VEC_PUSH(&sum->waited_for, *more);
            *more = (struct awaited){0};
        }
    }
    VEC_SORT(&sum->waited_for, compare_awaited);
}

static void add_basis(struct verdict_basis *sum, const struct verdict_basis *part, bool is_idling)
{
    sum->saving_last_ns += part->saving_last_ns;
    sum->has_only_short_waits &= part->has_only_short_waits;
    sum->weight_ns += part->weight_ns;
    sum->weight_in_span_ns += part->weight_in_span_ns;

    if (is_idling)
        sum->site_weight += part->site_weight;
    else
        sum->site_weight = max64(sum->site_weight, part->site_weight);
}

/* Consumes `part`. */
static void add_finding(struct finding *sum, struct finding *part)
{
    const struct cause_info *cause = cause_info(sum->cause);

    sum->count += part->count;
    sum->blocked_ns += part->blocked_ns;
    sum->idle_after_ns += part->idle_after_ns;
    sum->locked_out_ns += part->locked_out_ns;
    sum->saving_ns += part->saving_ns;
    sum->saving_alone_ns += part->saving_alone_ns;
    add_basis(&sum->basis, &part->basis, cause->traits & TRAIT_IS_IDLING);
    add_awaited(sum, part);

    sum->is_start_up &= part->is_start_up;
    sum->is_before_loop &= part->is_before_loop;
    sum->promises_saving |= part->promises_saving;
    if (part->wait_state == WAIT_STATE_WAITED)
        sum->wait_state = WAIT_STATE_WAITED;

    if (cause->merge)
        cause->merge(sum, part);
    if (cause->add)
        cause->add(sum, part);
    finding_free(part);
}

/* NULL if no piece has had it there yet. */
static struct at_site *find_site(const struct finding_sum *sum, const struct finding *f)
{
    for (uint32_t i = 0; i < sum->sites.count; i++)
        if (!f->basis.site_weight || is_same_site(&sum->sites.at[i].finding.site, &f->site))
            return &sum->sites.at[i];
    return NULL;
}

static void add_piece(struct finding_sum *sum, struct finding f)
{
    struct at_site *site = find_site(sum, &f);
    int64_t lost_ns = f.is_start_up ? 0 : f.blocked_ns + f.idle_after_ns + f.saving_ns;

    sum->joined_pieces += f.part_of || f.parts;
    if (f.part_of)
        sum->partner = f.lead_identity;
    if (f.is_estimated)
        sum->estimated_ns += f.saving_ns;

    sum->pieces++;

    if (!site) {
        VEC_PUSH(&sum->sites, (struct at_site){f, lost_ns});
    } else if (lost_ns > site->worst_ns) {
        add_finding(&f, &site->finding);
        *site = (struct at_site){f, lost_ns};
    } else {
        add_finding(&site->finding, &f);
    }
}

static void join_sites(struct finding_sum *sum)
{
    uint32_t best = 0;

    for (uint32_t i = 1; i < sum->sites.count; i++)
        if (sum->sites.at[i].finding.basis.site_weight >
            sum->sites.at[best].finding.basis.site_weight)
            best = i;

    sum->finding = sum->sites.at[best].finding;
    for (uint32_t i = 0; i < sum->sites.count; i++)
        if (i != best)
            add_finding(&sum->finding, &sum->sites.at[i].finding);
    free(sum->sites.at);
}

/* Whether a fix depends on others may come out either way in a piece. */
static void promise_anew(struct finding *f)
{
    if (has_trait(f->cause, TRAIT_HAS_NO_REMEDY) && has_trait(f->cause, TRAIT_IS_IDLING))
        f->saving_ns = promise_without_remedy_ns(f->saving_alone_ns, f->basis.saving_last_ns);
    else if (!has_trait(f->cause, TRAIT_IS_IDLING))
        f->saving_ns = promise_ns(f->saving_alone_ns, f->basis.saving_last_ns);
}

static int compare_groups(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    return compare64(a->group, b->group);
}

void finding_sums_add(struct finding_sums *sums, struct analysis *piece)
{
    VEC_SORT(&piece->findings, compare_groups);

    for (uint32_t i = 0; i < piece->findings.count; i++) {
        uint64_t identity = piece->findings.at[i].identity;
        uint32_t index = map_get(&sums->index, identity);

        if (index == NONE) {
            index = VEC_PUSH(&sums->list, (struct finding_sum){0});
            map_set(&sums->index, identity, index);
        }
        add_piece(&sums->list.at[index], piece->findings.at[i]);
    }
    piece->findings.count = 0;
}

/* Allocated, by sum. Findings are one problem if they were in most of their pieces. A piece may
 * begin anywhere in a round, and so has its own idea of the lead, which is therefore picked anew.
 */
static struct problem_member *find_problems(const struct finding_sums *sums)
{
    struct problem_member *members = xcalloc(sums->list.count, sizeof *members);

    for (uint32_t i = 0; i < sums->list.count; i++)
        members[i] = (struct problem_member){i, sums->list.at[i].finding.blocked_ns};

    for (uint32_t i = 0; i < sums->list.count; i++) {
        const struct finding_sum *sum = &sums->list.at[i];
        uint32_t partner = sum->partner ? map_get(&sums->index, sum->partner) : NONE;

        if (partner != NONE && sum->joined_pieces * 2 >= sum->pieces)
            join_problems(members, i, partner);
    }

    pick_leads(members, sums->list.count);
    return members;
}

static void give_savings_to_leads(struct finding_sums *sums)
{
    struct problem_member *members = find_problems(sums);

    for (uint32_t i = 0; i < sums->list.count; i++) {
        struct finding *f = &sums->list.at[i].finding;
        struct finding *lead = &sums->list.at[members[i].lead].finding;

        f->lead_identity = lead->identity;
        if (f == lead)
            continue;

        lead->saving_ns += f->saving_ns;
        f->saving_ns = 0;
    }
    free(members);
}

void finding_sums_finish(struct finding_sums *sums, struct analysis *a, struct yardstick yardstick)
{
    for (uint32_t i = 0; i < sums->list.count; i++) {
        join_sites(&sums->list.at[i]);
        if (!sums->list.at[i].joined_pieces)
            promise_anew(&sums->list.at[i].finding);
    }
    give_savings_to_leads(sums);

    for (uint32_t i = 0; i < sums->list.count; i++) {
        struct finding f = sums->list.at[i].finding;

        if (f.basis.has_only_short_waits && f.blocked_ns < SIGNIFICANT_NS &&
            !sums->list.at[i].joined_pieces) {
            finding_free(&f);
            continue;
        }

        f.group = i;
        f.saving_in_span_ns = saving_in_span_ns(&f.basis, f.saving_ns);
        f.is_estimated = sums->list.at[i].estimated_ns * 2 > f.saving_ns;
        finding_measure(&f, yardstick);
        VEC_PUSH(&a->findings, f);
    }

    free(sums->list.at);
    map_free(&sums->index);
}
