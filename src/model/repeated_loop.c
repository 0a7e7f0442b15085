/* A statement is a launch, a copy or a wait with one stack and one kernel. A statement that comes
 * at regular distances, counted in statements, is in a loop, and its distances are the rounds.
 *
 * Statements that come equally often form a level, and nested loops have one level each:
 *
 *     for epoch in range(20):          20 times      print(loss.item())
 *         for batch in loader:         2,000         batch.cuda(), the head, the optimizer
 *             for layer in layers:     64,000        the layer's kernels
 *
 * The step is the outermost level that does work of its own. Epochs hardly do, and layers are told
 * from steps by not exchanging anything with the host.
 *
 * A program of many phases may have no loop whose rounds hold half of it. The search is then
 * repeated for one that the other phases interrupt, or that is called from several places. */
#include "model/repeated_loop.h"

#include <math.h>
#include <stdlib.h>

#include "frames/activities.h"
#include "frames/frameworks/pytorch.h"

/* A distance within this factor of the usual one is a round. A longer one holds another phase. */
#define ROUND_TOLERANCE 2.5

/* Counts within this share of each other are one level, since warm-up adds a few to some. */
enum { LEVEL_TOLERANCE_PERCENT = 10 };
/* An outer loop with fewer rounds, or with less of each round to itself, only repeats a run. */
enum { MANY_ROUNDS = 10, MIN_OWN_PERCENT = 1 };
/* A loop that never exchanges anything with the host must be longer than a model is deep. */
enum { MIN_ROUNDS_WITHOUT_EXCHANGE = 100 };
/* One line may exchange a few times a round, as `x, y = x.cuda(), y.cuda()` does. */
enum { MAX_EXCHANGES_PER_LINE = 4 };
/* A few kernels that most rounds launch, beside so many times as many that all do, are no loop of
 * their own. Libraries choose kernels by size, so this happens where sizes change. */
enum { WHOLE_ROUND_FACTOR = 4 };

struct statement {
    uint32_t count; /* in the run */
    uint32_t seen;  /* in this trace, which may be a slice of the run */
    uint32_t first_call, last_call;
    bool is_exchange; /* a wait, or a copy between host and device */
    uint32_t alike;   /* in a slice: an index in the pattern's `of_run` */

    /* While the calls are gone through: */
    uint32_t last_position;
    int64_t last_work_ns;

    /* The geometric mean of its distances, which a few long ones hardly move. */
    double log_distances; /* their sum */
    double usual_distance;

    /* What lies in its rounds: */
    uint32_t covered;
    int64_t covered_work_ns, covered_ns;
};

struct pattern {
    const struct model *m;
    const struct sites *sites;
    uint32_t calls;
    uint32_t *statement_of; /* by call, or NONE */
    VEC(struct statement) statements;

    uint32_t length; /* in statements */
    int64_t work_ns; /* on the GPU */
    int64_t ns;      /* from the first statement to the last */
    bool has_many_phases;

    /* In a slice: the run's calls by their place_key(), after one entry that is all zero. */
    VEC(struct recurrence) of_run;
};

typedef VEC(const struct statement *) statement_list;

struct level {
    const struct statement *anchor; /* whose calls begin the rounds; NULL if none is in a loop */
    uint32_t statements;
    bool has_exchange;
};

static bool is_exchange(const struct model *m, uint32_t index)
{
    enum direction direction = model_call(m, index)->direction;

    return is_deliberate_wait(m, index) || direction == COPY_H2D || direction == COPY_D2H;
}

static bool is_statement(const struct model *m, uint32_t index)
{
    const struct call *call = model_call(m, index);
    enum api_kind kind = model_kind(m, index);

    if (call->flags & (CALL_CAPTURED | CALL_UNSEEN) || call->result)
        return false;
    return launches_kernels(kind) || kind == API_COPY || is_deliberate_wait(m, index);
}

/* Without stacks, a copy's size is all that tells it from another. */
static uint64_t statement_key(const struct trace *t, const struct call *call)
{
    uint64_t key = hash_word(key_pair(call->stack, call_kernel_name(t, call)),
                             key_pair(call->name, call->direction));

    if (call->stack)
        return key;
    return hash_word(key, call_bytes(t, call));
}

/* For the calls of one name on one stack, or among phases at one site. The outline of a run knows
 * no more of its calls than that. */
static uint64_t place_key(const struct pattern *p, uint32_t stack, uint64_t name_key)
{
    bool is_by_site =
        p->has_many_phases && stack < p->m->trace->frames.count && site_of(p->sites, stack)->user;

    return hash_word(name_key, is_by_site ? site_of(p->sites, stack)->key : stack);
}

static uint64_t place_of_call(const struct pattern *p, const struct call *call)
{
    const struct trace *t = p->m->trace;

    return place_key(p, call->stack,
                     hash_text(0, trace_text(t, t->call_names.at[call->name].name)));
}

/* As statement_key(), but the same in every slice of a run, and slower. */
static uint64_t lasting_key(const struct pattern *p, const struct statement *s)
{
    const struct trace *t = p->m->trace;
    const struct call *call = model_call(p->m, s->first_call);
    uint64_t key = hash_text(place_of_call(p, call), trace_text(t, call_kernel_name(t, call)));

    return hash_word(hash_word(key, call->direction), call->stack ? 0 : call_bytes(t, call));
}

/* Sets each statement's `alike`. */
static void find_in_outline(struct pattern *p)
{
    const struct outline *outline = p->m->trace->slice.outline;
    struct map index = {0};

    VEC_PUSH(&p->of_run, (struct recurrence){0});
    for (uint32_t i = 0; outline && i < outline->statements.count; i++) {
        const struct call_recurrence *calls = &outline->statements.at[i];
        uint64_t key = place_key(p, calls->stack, calls->name_key);

        if (map_get(&index, key) == NONE)
            map_set(&index, key, VEC_PUSH(&p->of_run, (struct recurrence){0}));
        recurrence_add(&p->of_run.at[map_get(&index, key)], calls->seen);
    }

    for (uint32_t i = 0; outline && i < p->statements.count; i++) {
        struct statement *s = &p->statements.at[i];

        s->alike = map_get_or(&index, place_of_call(p, model_call(p->m, s->first_call)), 0);
    }
    map_free(&index);
}

/* As statement_key(), whoever has called the user's function. */
static uint64_t key_of_site(const struct sites *sites, const struct call *call)
{
    const struct site *site = site_of(sites, call->stack);

    if (!site->user)
        return statement_key(sites->t, call);
    return hash_word(hash_word(site->key, call_kernel_name(sites->t, call)),
                     key_pair(call->name, call->direction));
}

static void add_call(struct pattern *p, struct map *index, uint64_t key, uint32_t call)
{
    uint32_t id = map_get(index, key);

    if (id == NONE) {
        struct statement first = {.first_call = call, .is_exchange = is_exchange(p->m, call)};

        id = VEC_PUSH(&p->statements, first);
        map_set(index, key, id);
    }

    struct statement *s = &p->statements.at[id];

    if (s->count)
        s->log_distances += log2f((float)(p->length - s->last_position));
    s->seen = ++s->count;
    s->last_position = p->length++;
    p->statement_of[call] = id;
}

static void find_statements(struct pattern *p, const struct regions *regions, uint32_t first_call)
{
    const struct sites *sites = p->sites;
    struct map index = {0};
    bool is_users_line_tuning = false;

    for (uint32_t i = first_call; i < p->calls; i++) {
        const struct call *call = model_call(p->m, i);

        if (!is_statement(p->m, i) || !is_selected_time(regions, call->start_ns))
            continue;

        /* An autotuner's loops are not the program's. Autograd's thread does not show who called
         * it, and goes with the last call that has a line. */
        bool is_tuning = is_in_compiler(sites, call->stack);

        if (site_of(sites, call->stack)->user)
            is_users_line_tuning = is_tuning;
        else if (is_users_line_tuning && is_autograd_thread(p->m->trace, call->thread))
            is_tuning = true;

        if (is_tuning)
            continue;

        if (p->has_many_phases)
            add_call(p, &index, key_of_site(sites, call), i);
        else
            add_call(p, &index, statement_key(p->m->trace, call), i);
    }
    map_free(&index);
    find_in_outline(p);
}

static void pattern_free(struct pattern *p)
{
    free(p->statement_of);
    free(p->statements.at);
    free(p->of_run.at);
}

static int64_t time_between_ns(const struct pattern *p, uint32_t from_call, uint32_t to_call)
{
    return model_call(p->m, to_call)->start_ns - model_call(p->m, from_call)->start_ns;
}

static void measure_rounds(struct pattern *p)
{
    uint32_t position = 0;

    for (uint32_t i = 0; i < p->statements.count; i++) {
        struct statement *s = &p->statements.at[i];

        s->usual_distance = exp2(s->log_distances / (double)max64(1, s->count - 1));
    }

    for (uint32_t i = 0; i < p->calls; i++) {
        if (p->statement_of[i] == NONE)
            continue;

        struct statement *s = &p->statements.at[p->statement_of[i]];
        const struct node *work = call_work(p->m, i);
        double ratio = (double)(position - s->last_position) / s->usual_distance;

        if (i != s->first_call && ratio <= ROUND_TOLERANCE && ratio >= 1 / ROUND_TOLERANCE) {
            s->covered += position - s->last_position;
            s->covered_work_ns += p->work_ns - s->last_work_ns;
            s->covered_ns += time_between_ns(p, s->last_call, i);
        }

        p->ns = model_call(p->m, i)->end_ns -
                model_call(p->m, p->statements.at[0].first_call)->start_ns;
        s->last_call = i;
        s->last_position = position++;
        s->last_work_ns = p->work_ns;
        if (work && work->flags & NODE_TIMED)
            p->work_ns += work->end_ns - work->start_ns;
    }
}

/* Levels are told apart by their counts in the whole run, which its outline has. That knows only
 * names and stacks, so statements that differ by their kernels share its count as they do here. */
static void count_in_whole_run(struct pattern *p)
{
    uint32_t *seen_alike = xcalloc(p->of_run.count, sizeof *seen_alike);

    for (uint32_t i = 0; i < p->statements.count; i++)
        seen_alike[p->statements.at[i].alike] += p->statements.at[i].seen;

    for (uint32_t i = 0; i < p->statements.count; i++) {
        struct statement *s = &p->statements.at[i];
        double share = (double)s->seen / seen_alike[s->alike];
        double count = share * (double)p->of_run.at[s->alike].count;

        s->count = (uint32_t)fmin(fmax(round(count), s->seen), UINT32_MAX);
    }
    free(seen_alike);
}

/* The phases that interrupt a loop lie inside its steps, and so count for it. */
static double coverage_among_phases(const struct pattern *p, const struct statement *s)
{
    double all_ns = (double)max64(1, p->ns);
    double of_rounds = fmax((double)s->covered / p->length, (double)s->covered_ns / all_ns);

    if (s->count < MANY_ROUNDS || of_rounds * 100 < MIN_PHASE_PERCENT)
        return 0;
    return (double)time_between_ns(p, s->first_call, s->last_call) / all_ns;
}

/* The share of the program that a statement's rounds hold, the last one included. A few calls that
 * repeat by chance can be half of all calls, so a short loop must hold the GPU's time. */
static double coverage(const struct pattern *p, const struct statement *s)
{
    if (p->has_many_phases)
        return coverage_among_phases(p, s) * s->count / (s->count - 1);

    double of_work = (double)s->covered_work_ns / (double)max64(1, p->work_ns);
    double of_calls = s->count >= MANY_ROUNDS ? (double)s->covered / p->length : 0;

    return fmax(of_work, of_calls) * s->seen / (s->seen - 1);
}

/* Of statements that cover about as much, the first in the program's order begins the round. */
static bool is_better_anchor(const struct pattern *p, const struct statement *a,
                             const struct statement *b)
{
    double lead = (coverage(p, a) - coverage(p, b)) * 100;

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
    if (coverage(p, s) * 100 < MIN_LOOP_PERCENT)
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

            if (!is_rarer && !s->is_exchange && coverage(p, s) * 100 >= MIN_LOOP_PERCENT)
                break;
        }

        if (at == sorted->count || coverage(p, exchange) * 100 < MIN_LOOP_PERCENT ||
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

/* Goes through the levels from the outside in. NULL if there is no loop. */
static const struct statement *choose_anchor(const struct pattern *p)
{
    statement_list sorted = {0};
    struct level chosen = {0};
    const struct statement *of_optimizer = NULL;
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
    return of_optimizer && !chosen.has_exchange ? of_optimizer : chosen.anchor;
}

/* Whether the statement has come by that call. One that a slice has seen only later may have come
 * before the slice. */
static bool has_come(const struct pattern *p, const struct statement *s, uint32_t call)
{
    return s->first_call <= call ||
           (s->alike && p->of_run.at[s->alike].first_ns < p->m->trace->slice.offset_ns);
}

/* The last round has no next one to end it. It ends with the last statement that belongs to the
 * loop, within the length that a round may have. */
static struct loop loop_around(const struct pattern *p, const struct statement *anchor)
{
    struct loop loop = {
        .call = anchor->first_call,
        .key = lasting_key(p, anchor),
        .round_length = anchor->usual_distance,
        .seen = p->of_run.at[anchor->alike],
        .scale = (double)anchor->count / anchor->seen,
    };
    uint32_t since_anchor = 0;
    uint32_t round_call = anchor->first_call;

    for (uint32_t i = anchor->first_call; i < p->calls; i++) {
        if (p->statement_of[i] == NONE)
            continue;

        const struct statement *s = &p->statements.at[p->statement_of[i]];

        if (s == anchor) {
            VEC_PUSH(&loop.starts_ns, model_call(p->m, i)->start_ns);
            since_anchor = 0;
            round_call = i;
        }

        /* What comes for the first time after the last round's start belongs to the next phase. */
        bool is_in_loop = s->count * ROUND_TOLERANCE >= anchor->count && has_come(p, s, round_call);

        if (is_in_loop && since_anchor++ <= anchor->usual_distance * ROUND_TOLERANCE)
            loop.end_ns = max64(loop.end_ns, model_call(p->m, i)->end_ns + 1);
    }
    return loop;
}

/* A loop that only uploads, and has mostly run by the time of the next kernel, loads the weights or
 * the data for that kernel. Returns the kernel's launch, or NONE if this is no such loop. */
static uint32_t launch_after_loading(const struct pattern *p, const struct statement *anchor)
{
    uint32_t rounds = 0;
    uint32_t uploads = 0;

    for (uint32_t i = anchor->first_call; i < p->calls; i++) {
        if (p->statement_of[i] == NONE)
            continue;

        enum direction direction = model_call(p->m, i)->direction;

        if (launches_kernels(model_kind(p->m, i)))
            return uploads && rounds > anchor->seen / 2 ? i : NONE;
        if (direction == COPY_D2H)
            return NONE;

        uploads += direction == COPY_H2D;
        rounds += &p->statements.at[p->statement_of[i]] == anchor;
    }
    return NONE;
}

static struct pattern pattern_new(const struct model *m, const struct sites *sites,
                                  uint32_t first_fault, bool among_phases)
{
    return (struct pattern){
        .m = m,
        .sites = sites,
        .calls = first_fault,
        .statement_of = new_indices(first_fault),
        .has_many_phases = among_phases,
    };
}

struct loop repeated_rounds(const struct model *m, const struct sites *sites,
                            const struct regions *regions, uint32_t first_fault,
                            const struct run_loop *known)
{
    struct pattern p = pattern_new(m, sites, first_fault, known->is_among_phases);
    struct loop loop = {.call = NONE};

    find_statements(&p, regions, 0);

    /* Which statements belong to the loop shows in the whole run, not in its last few rounds. */
    count_in_whole_run(&p);

    for (uint32_t i = 0; i < p.statements.count && loop.call == NONE; i++) {
        struct statement *s = &p.statements.at[i];

        s->usual_distance = known->round_length;
        if (lasting_key(&p, s) == known->key)
            loop = loop_around(&p, s);
    }

    pattern_free(&p);
    return loop;
}

/* The anchor of the loop among the calls from `first_call` on, or NULL. */
static const struct statement *find_anchor(struct pattern *p, const struct regions *regions,
                                           uint32_t first_call)
{
    find_statements(p, regions, first_call);
    if (!p->statements.at)
        return NULL;

    measure_rounds(p);
    if (p->m->trace->slice.outline && !regions->selected.count)
        count_in_whole_run(p);
    return choose_anchor(p);
}

struct loop repeated_loop(const struct model *m, const struct sites *sites,
                          const struct regions *regions, uint32_t first_fault, bool among_phases)
{
    struct pattern p = pattern_new(m, sites, first_fault, among_phases);
    const struct statement *anchor = find_anchor(&p, regions, 0);
    uint32_t after_loading = anchor ? launch_after_loading(&p, anchor) : NONE;

    if (after_loading != NONE) {
        pattern_free(&p);
        p = pattern_new(m, sites, first_fault, among_phases);
        anchor = find_anchor(&p, regions, after_loading);
    }

    struct loop loop = anchor ? loop_around(&p, anchor) : (struct loop){.call = NONE};

    pattern_free(&p);
    return loop;
}
