/* Sorts the calls into statements, and measures how regularly each comes. */
#include "model/pattern.h"

#include <math.h>
#include <stdlib.h>

#include "frames/activities.h"
#include "frames/frameworks/pytorch.h"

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

/* As statement_key(), but slower. */
uint64_t statement_lasting_key(const struct pattern *p, const struct statement *s)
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

enum purpose { FOR_PROGRAM, FOR_TUNING, FOR_BENCHMARK };

/* Autograd's thread does not show who called backward(), not even where it runs a function of the
 * user's. So it goes with the last call of another thread that has a line, whose purpose is kept in
 * *of_caller. */
static enum purpose purpose_of(const struct pattern *p, const struct call *call,
                               enum purpose *of_caller)
{
    struct activity activity = activity_of(p->sites, call->stack);
    enum purpose own = FOR_PROGRAM;

    if (activity.kind == ACTIVITY_COMPILE)
        own = FOR_TUNING;
    else if (activity.is_in_benchmark)
        own = FOR_BENCHMARK;

    if (own == *of_caller)
        return own;
    if (is_autograd_thread(p->m->trace, call->thread))
        return own == FOR_PROGRAM ? *of_caller : own;

    if (site_of(p->sites, call->stack)->user)
        *of_caller = own;
    return own;
}

static void find_statements(struct pattern *p, struct pattern_scope scope)
{
    struct map index = {0};
    enum purpose of_caller = FOR_PROGRAM;
    const struct call *last_in_benchmark = NULL;

    for (uint32_t i = scope.first_call; i < p->calls; i++) {
        const struct call *call = model_call(p->m, i);

        if (!is_statement(p->m, i) || !is_selected_time(scope.regions, call->start_ns))
            continue;

        enum purpose purpose = purpose_of(p, call, &of_caller);

        if (purpose == FOR_BENCHMARK && scope.without_benchmarks) {
            int64_t since_ns = last_in_benchmark ? last_in_benchmark->end_ns : call->start_ns;

            p->benchmarks_ns += call->end_ns - since_ns;
            last_in_benchmark = call;
            continue;
        }
        last_in_benchmark = NULL;

        /* An autotuner's loops are not the program's. */
        if (purpose == FOR_TUNING)
            continue;

        if (p->has_many_phases)
            add_call(p, &index, key_of_site(p->sites, call), i);
        else
            add_call(p, &index, statement_key(p->m->trace, call), i);
    }
    map_free(&index);
    find_in_outline(p);
}

struct pattern pattern_of(const struct model *m, const struct sites *sites,
                          struct pattern_scope scope)
{
    struct pattern p = {
        .m = m,
        .sites = sites,
        .regions = scope.regions,
        .calls = scope.first_fault,
        .statement_of = new_indices(scope.first_fault),
        .has_many_phases = scope.among_phases,
    };

    find_statements(&p, scope);
    return p;
}

void pattern_free(struct pattern *p)
{
    free(p->statement_of);
    free(p->statements.at);
    free(p->of_run.at);
}

static int64_t time_between_ns(const struct pattern *p, uint32_t from_call, uint32_t to_call)
{
    return model_call(p->m, to_call)->start_ns - model_call(p->m, from_call)->start_ns;
}

/* A script may wait once to make its context, and then import for seconds. So the time begins with
 * the first statement that gives the GPU work, as the budget's does. */
static int64_t working_ns(const struct pattern *p)
{
    const struct statement *first = NULL;
    uint32_t last_call = 0;

    for (uint32_t i = 0; i < p->statements.count; i++) {
        const struct statement *s = &p->statements.at[i];

        if (!first && is_submission(model_kind(p->m, s->first_call)))
            first = s;
        if (s->last_call > last_call)
            last_call = s->last_call;
    }

    if (!first)
        first = &p->statements.at[0];
    return model_call(p->m, last_call)->end_ns - model_call(p->m, first->first_call)->start_ns;
}

void pattern_measure_rounds(struct pattern *p)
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

        s->last_call = i;
        s->last_position = position++;
        s->last_work_ns = p->work_ns;
        if (work && work->flags & NODE_TIMED)
            p->work_ns += work->end_ns - work->start_ns;
    }
    p->ns = working_ns(p);
}

/* Levels are told apart by their counts in the whole run, which its outline has. That knows only
 * names and stacks, so statements that differ by their kernels share its count as they do here. */
void pattern_count_in_whole_run(struct pattern *p)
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

/* A few calls that repeat by chance can be half of all calls, so a short loop must hold the GPU's
 * time. */
double statement_coverage(const struct pattern *p, const struct statement *s)
{
    if (p->has_many_phases)
        return coverage_among_phases(p, s) * s->count / (s->count - 1);

    double of_work = (double)s->covered_work_ns / (double)max64(1, p->work_ns);
    double of_calls = s->count >= MANY_ROUNDS ? (double)s->covered / p->length : 0;

    return fmax(of_work, of_calls) * s->seen / (s->seen - 1);
}
