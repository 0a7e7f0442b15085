/* Makes a loop of the statement that begins its rounds.
 *
 * A program of many phases may have no loop whose rounds hold half of it. The search is then
 * repeated for one that the other phases interrupt, or that is called from several places. */
#include "model/repeated_loop.h"

#include "model/levels.h"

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
        .key = statement_lasting_key(p, anchor),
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

struct loop repeated_rounds(const struct model *m, const struct sites *sites,
                            const struct regions *regions, uint32_t first_fault,
                            const struct run_loop *known)
{
    struct pattern_scope scope = {
        .regions = regions,
        .first_fault = first_fault,
        .among_phases = known->is_among_phases,
    };
    struct pattern p = pattern_of(m, sites, scope);
    struct loop loop = {.call = NONE};

    /* Which statements belong to the loop shows in the whole run, not in its last few rounds. */
    pattern_count_in_whole_run(&p);

    for (uint32_t i = 0; i < p.statements.count && loop.call == NONE; i++) {
        struct statement *s = &p.statements.at[i];

        s->usual_distance = known->round_length;
        if (statement_lasting_key(&p, s) == known->key)
            loop = loop_around(&p, s);
    }

    pattern_free(&p);
    return loop;
}

/* NULL if there is no loop. */
static const struct statement *find_anchor(struct pattern *p)
{
    if (!p->statements.at)
        return NULL;

    pattern_measure_rounds(p);
    if (p->m->trace->slice.outline && !p->regions->selected.count)
        pattern_count_in_whole_run(p);
    return choose_anchor(p);
}

/* As find_anchor(), but it passes over a loop that loads. The caller frees *p. */
static const struct statement *search(const struct model *m, const struct sites *sites,
                                      struct pattern_scope scope, struct pattern *p)
{
    *p = pattern_of(m, sites, scope);

    const struct statement *anchor = find_anchor(p);

    scope.first_call = anchor ? launch_after_loading(p, anchor) : NONE;
    if (scope.first_call == NONE)
        return anchor;

    pattern_free(p);
    *p = pattern_of(m, sites, scope);
    return find_anchor(p);
}

static bool outlasts_benchmarks(const struct pattern *p, const struct statement *anchor)
{
    return anchor && anchor->count >= MANY_ROUNDS &&
           max64(anchor->covered_ns, anchor->covered_work_ns) >= p->benchmarks_ns;
}

/* A benchmark such as Triton's do_bench() repeats its function for a fixed time. It can so make
 * most of all calls, and still be a detail beside the training that follows. Its rounds therefore
 * count only if no other loop takes longer. A slice cannot tell that. */
struct loop repeated_loop(const struct model *m, const struct sites *sites,
                          const struct regions *regions, uint32_t first_fault, bool among_phases)
{
    struct pattern_scope scope = {
        .regions = regions,
        .first_fault = first_fault,
        .among_phases = among_phases,
        .without_benchmarks = !m->trace->slice.outline,
    };
    struct pattern p;
    const struct statement *anchor = search(m, sites, scope, &p);

    if (p.benchmarks_ns && !outlasts_benchmarks(&p, anchor)) {
        pattern_free(&p);
        scope.without_benchmarks = false;
        anchor = search(m, sites, scope, &p);
    }

    struct loop loop = anchor ? loop_around(&p, anchor) : (struct loop){.call = NONE};

    pattern_free(&p);
    return loop;
}
