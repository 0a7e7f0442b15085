/* Goes through the levels of a pattern from the outside in. */
#include "model/levels.h"

#include <math.h>
#include <stdlib.h>

#include "frames/frameworks/pytorch.h"
#include "model/short_loop.h"

/* Counts within this share of each other are one level, since warm-up adds a few to some. */
enum { LEVEL_TOLERANCE_PERCENT = 10 };
/* An outer loop with less of each round to itself only repeats a run. */
enum { MIN_OWN_PERCENT = 1 };
/* A loop that never exchanges anything with the host must be longer than a model is deep. For the
 * exception, see short_loop.h. */
enum { MIN_ROUNDS_WITHOUT_EXCHANGE = 100 };
/* One line may exchange a few times a round, as `x, y = x.cuda(), y.cuda()` does. */
enum { MAX_EXCHANGES_PER_LINE = 4 };
/* A few kernels that most rounds launch, beside so many times as many that all do, are no loop of
 * their own. Libraries choose kernels by size, so this happens where sizes change. */
enum { WHOLE_ROUND_FACTOR = 4 };

typedef VEC(const struct statement *) statement_list;

struct level {
    const struct statement *anchor; /* whose calls begin the rounds; NULL if none is in a loop */
    uint32_t statements;
    bool has_exchange;
};

static bool is_in_loop(const struct pattern *p, const struct statement *s)
{
    return statement_coverage(p, s) * 100 >= MIN_LOOP_PERCENT;
}

/* Of statements that cover about as much, the first in the program's order begins the round. */
static bool is_better_anchor(const struct pattern *p, const struct statement *a,
                             const struct statement *b)
{
    double lead = (statement_coverage(p, a) - statement_coverage(p, b)) * 100;

    /* A slice may begin and end anywhere in a round, which can make one round's difference. */
    double of_round = p->m->trace->slice.outline ? 100.0 / (double)min64(a->seen, b->seen) : 0;

    if (fabs(lead) > LEVEL_TOLERANCE_PERCENT + of_round)
        return lead > 0;

    int64_t a_first_ns = p->of_run.at[a->alike].first_ns;
    int64_t b_first_ns = p->of_run.at[b->alike].first_ns;

    if (a_first_ns != b_first_ns)
        return a_first_ns < b_first_ns;
    return a->first_call < b->first_call;
}

static void add_to_level(const struct pattern *p, const struct statement *s, struct level *level)
{
    if (!is_in_loop(p, s))
        return;

    level->statements++;
    level->has_exchange |= s->is_exchange;
    if (!level->anchor || is_better_anchor(p, s, level->anchor))
        level->anchor = s;
}

/* By how many percent a count exceeds another. */
static double excess_percent(double count, double other)
{
    return (count / other - 1) * 100;
}

/* The exchanges that come at no regular distance, or that no launch of a loop comes as often as.
 * Any other belongs to that launch's loop. Both lists are sorted by count, so the launch to compare
 * with only moves on. */
static statement_list find_lone_exchanges(const struct pattern *p, const statement_list *sorted)
{
    statement_list lone = {0};
    uint32_t at = 0;

    for (uint32_t i = 0; i < sorted->count; i++) {
        const struct statement *exchange = sorted->at[i];

        if (!exchange->is_exchange)
            continue;

        for (; at < sorted->count; at++) {
            const struct statement *s = sorted->at[at];
            bool is_rarer = excess_percent(s->count, exchange->count) < -LEVEL_TOLERANCE_PERCENT;

            if (!is_rarer && !s->is_exchange && is_in_loop(p, s))
                break;
        }

        if (at == sorted->count || !is_in_loop(p, exchange) ||
            excess_percent(sorted->at[at]->count, exchange->count) > LEVEL_TOLERANCE_PERCENT)
            VEC_PUSH(&lone, exchange);
    }
    return lone;
}

/* Such a line comes more often than its loop's other statements, and so is in no level of theirs.
 */
static bool has_exchanging_line(const statement_list *lone, const struct statement *anchor)
{
    for (uint32_t i = 0; i < lone->count; i++) {
        const struct statement *s = lone->at[i];
        double per_round = round((double)s->count / anchor->count);

        if (per_round < 2 || per_round > MAX_EXCHANGES_PER_LINE)
            continue;

        double excess = excess_percent((double)s->count / anchor->count, per_round);
        bool lasts_to_end = s->last_position > anchor->last_position - anchor->usual_distance;

        if (fabs(excess) <= LEVEL_TOLERANCE_PERCENT && lasts_to_end)
            return true;
    }
    return false;
}

static bool can_be_step(const struct level *level)
{
    return level->anchor &&
           (level->has_exchange || level->anchor->count >= MIN_ROUNDS_WITHOUT_EXCHANGE);
}

/* A few copies or waits around kernels are a loop only if some kernel comes again and again between
 * them. Otherwise they are those of several arrays, or of several different kernels. */
static bool repeats_by_chance(const struct pattern *p, const struct statement *anchor)
{
    bool has_kernels = false;

    if (anchor->count >= MANY_ROUNDS)
        return false;

    for (uint32_t i = 0; i < p->statements.count; i++) {
        const struct statement *s = &p->statements.at[i];

        if (!launches_kernels(model_kind(p->m, s->first_call)) || s->last_call < anchor->first_call)
            continue;
        if (s->seen >= MIN_ROUNDS && s->first_call < anchor->last_call)
            return false;
        has_kernels = true;
    }
    return has_kernels;
}

/* Whether `outer` only repeats the loop `inner`, as epochs and a benchmark's runs do. */
static bool only_repeats(const struct level *outer, const struct level *inner)
{
    bool has_few_rounds = outer->anchor->count < MANY_ROUNDS;
    bool does_little =
        (double)outer->statements * 100 < outer->anchor->usual_distance * MIN_OWN_PERCENT;

    if (inner->has_exchange)
        return has_few_rounds || does_little;
    return has_few_rounds && does_little;
}

/* Whether `part` is some statements of the loop `whole` that a few of its rounds leave out. */
static bool is_part_of(const struct level *part, const struct level *whole)
{
    return part->anchor->count > whole->anchor->count / 2 &&
           part->statements * WHOLE_ROUND_FACTOR <= whole->statements;
}

static int compare_counts(const void *left, const void *right)
{
    const struct statement *a = *(const struct statement *const *)left;
    const struct statement *b = *(const struct statement *const *)right;

    return compare64(a->count, b->count);
}

static uint32_t count_optimizer_steps(const struct trace *t)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < t->ranges.count; i++)
        count += names_optimizer_step(trace_text(t, t->ranges.at[i].name));
    return count;
}

static bool comes_as_often(const struct level *level, uint32_t times)
{
    return level->anchor && times &&
           fabs(excess_percent(level->anchor->seen, times)) <= LEVEL_TOLERANCE_PERCENT;
}

const struct statement *choose_anchor(const struct pattern *p)
{
    statement_list sorted = {0};
    struct level chosen = {0};
    const struct statement *of_optimizer = NULL;
    const struct statement *outermost = NULL; /* of the levels with many rounds */
    uint32_t optimizer_steps = count_optimizer_steps(p->m->trace);

    for (uint32_t i = 0; i < p->statements.count; i++)
        if (p->statements.at[i].seen >= MIN_ROUNDS)
            VEC_PUSH(&sorted, &p->statements.at[i]);
    VEC_SORT(&sorted, compare_counts);

    statement_list lone_exchanges = find_lone_exchanges(p, &sorted);

    for (uint32_t i = 0; i < sorted.count;) {
        uint64_t max_count = (uint64_t)sorted.at[i]->count * (100 + LEVEL_TOLERANCE_PERCENT) / 100;
        struct level level = {0};

        for (; i < sorted.count && sorted.at[i]->count <= max_count; i++)
            add_to_level(p, sorted.at[i], &level);
        if (level.anchor && level.anchor->count >= MANY_ROUNDS && !level.has_exchange)
            level.has_exchange = has_exchanging_line(&lone_exchanges, level.anchor);
        if (!outermost && level.anchor && level.anchor->count >= MANY_ROUNDS)
            outermost = level.anchor;
        if (!of_optimizer && comes_as_often(&level, optimizer_steps))
            of_optimizer = level.anchor;
        if (!can_be_step(&level) || (p->has_many_phases && !level.has_exchange) ||
            repeats_by_chance(p, level.anchor))
            continue;

        if (!chosen.anchor || only_repeats(&chosen, &level) || is_part_of(&chosen, &level))
            chosen = level;
    }

    free(lone_exchanges.at);
    free(sorted.at);

    /* Where no exchange tells steps from layers, a step is what an optimizer comes once in. */
    if (of_optimizer && !chosen.has_exchange)
        return of_optimizer;
    if (!chosen.anchor && outermost && !p->has_many_phases && is_time_loop(p, outermost))
        return outermost;
    return chosen.anchor;
}
