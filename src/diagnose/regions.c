/* Parts of a run that the program marks: what is to be judged, and where it must not wait. */
#include <stdlib.h>
#include <string.h>

#include "diagnose/diagnosis.h"

/* The names that include/whywait.h and the Fortran module give their ranges. */
#define NO_WAIT "whywait:no-wait"
#define MAY_WAIT "whywait:may-wait"

static void add_named_ranges(struct diagnosis *d)
{
    for (const struct range *r = d->t->ranges.at; r && r < d->t->ranges.at + d->t->ranges.count;
         r++)
        if (strcmp(trace_text(d->t, r->name), d->options->range) == 0)
            VEC_PUSH(&d->judged, (struct span){r->start_ns, r->end_ns});
}

static void add_profiled_spans(struct diagnosis *d)
{
    bool is_open = false;
    for (uint32_t i = 0; i < d->t->calls.count; i++) {
        if (kind_at(d, i) == API_PROFILER_START && !is_open)
            VEC_PUSH(&d->judged, (struct span){call_at(d, i)->end_ns, d->t->end_ns});
        else if (kind_at(d, i) == API_PROFILER_STOP && is_open)
            d->judged.at[d->judged.count - 1].end_ns = call_at(d, i)->start_ns;
        else
            continue;
        is_open = !is_open;
    }
}

void find_judged_spans(struct diagnosis *d)
{
    if (d->options->range)
        add_named_ranges(d);
    else if (d->t->own_format) /* other tools record nothing else to begin with */
        add_profiled_spans(d);
    spans_join(&d->judged);
}

void suggest_range(const struct diagnosis *d, struct analysis *a)
{
    for (uint32_t i = 0; !d->judged.count && d->t->own_format && i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];
        if (f->severity == SEVERITY_NOTE && f->site.file && ends_with(f->site.file, ".py") &&
            f->saving_ns >= max64(5 * MS, d->busy_ns / 20))
            texts_add(&a->notices,
                      xstrdup("savings are rated against the whole run, imports and start-up "
                              "included; put an NVTX range around the steady state, and judge "
                              "that alone with --range NAME"));
    }
}

struct edge_in_time {
    int64_t ns;
    uint32_t range;
    bool opens;
};

static int compare_edges(const void *left, const void *right)
{
    const struct edge_in_time *a = left, *b = right;
    return a->ns != b->ns ? compare64(a->ns, b->ns) : compare64(a->range, b->range);
}

static bool is_named(const struct trace *t, uint32_t range, const char *prefix)
{
    return starts_with(trace_text(t, t->ranges.at[range].name), prefix);
}

struct nesting {
    VEC(uint32_t) open; /* ranges; those below the innermost may have ended */
    int64_t since_ns;
};

/* The innermost marked range decides. */
static void pass_edge(struct diagnosis *d, struct nesting *n, const struct edge_in_time *edge)
{
    const struct range *ranges = d->t->ranges.at;
    if (n->open.count && is_named(d->t, n->open.at[n->open.count - 1], NO_WAIT))
        VEC_PUSH(&d->no_wait[ranges[edge->range].thread], (struct span){n->since_ns, edge->ns});
    n->since_ns = edge->ns;
    if (edge->opens)
        VEC_PUSH(&n->open, edge->range);
    while (n->open.count && ranges[n->open.at[n->open.count - 1]].end_ns <= edge->ns)
        n->open.count--;
}

void find_no_wait_spans(struct diagnosis *d)
{
    const struct trace *t = d->t;
    VEC(struct edge_in_time) edges = {0};
    for (uint32_t i = 0; i < t->ranges.count; i++) {
        if (!is_named(t, i, NO_WAIT) && !is_named(t, i, MAY_WAIT))
            continue;
        VEC_PUSH(&edges, (struct edge_in_time){t->ranges.at[i].start_ns, i, true});
        VEC_PUSH(&edges, (struct edge_in_time){t->ranges.at[i].end_ns, i, false});
    }
    VEC_SORT(&edges, compare_edges);
    struct nesting *threads = xcalloc(t->threads.count, sizeof *threads);
    d->no_wait = xcalloc(t->threads.count, sizeof *d->no_wait);
    for (uint32_t i = 0; i < edges.count; i++)
        pass_edge(d, &threads[t->ranges.at[edges.at[i].range].thread], &edges.at[i]);
    for (uint32_t i = 0; i < t->threads.count; i++)
        free(threads[i].open.at);
    free(threads);
    free(edges.at);
}

bool must_not_wait(const struct diagnosis *d, uint16_t thread, int64_t ns)
{
    const spans *list = &d->no_wait[thread];
    uint32_t next = span_after(list, ns);
    return next < list->count && list->at[next].start_ns <= ns;
}

static void describe(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    if (g->worst.stack != call_at(d, g->worst.call)->stack) /* the wait is in no CUDA call */
        set_text(&f->api, "%s", f->library ? f->library : "a library");
    set_text(&f->words.message, "%s waits for the GPU inside a no-wait region", f->api);
    if (g->worst.reason == CAUSE_SYNC || g->worst.reason == CAUSE_FIRST_CALL)
        return;
    add_detail(f, "outside the region this would be a `%s`", causes[g->worst.reason].name);
    set_text(&f->words.fix, "%s", causes[g->worst.reason].fix);
}

void sight_violation(struct diagnosis *d, uint32_t call, uint32_t stack, enum cause cause,
                     int64_t ns)
{
    sight(d,
          (struct sighting){CAUSE_NO_WAIT_VIOLATED, describe, call, stack, ns, .is_certain = true,
                            .reason = cause == CAUSE_COUNT ? CAUSE_FIRST_CALL : (int)cause});
}

/* Only calls that wait by rule count, so that the verdict does not depend on the run's timing. */
static bool always_waits(const struct diagnosis *d, uint32_t index)
{
    enum block_reason hold = call_wait(d->m, index)->block_reason;
    return (hold == BLOCK_BY_RULE && !(call_at(d, index)->flags & CALL_POLLED)) ||
           (hold == BLOCK_SYNC_LAUNCH && !d->t->pinpointed);
}

/* Autograd's thread works for the one that called backward(), which is the last other one heard. */
void diagnose_regions(struct diagnosis *d)
{
    for (uint32_t i = 0, caller = 0; d->t->ranges.count && i < d->fault; i++) {
        const struct call *call = call_at(d, i);
        caller = is_autograd_call(d, i) ? caller : call->thread;
        if (!always_waits(d, i) || !(must_not_wait(d, call->thread, call->start_ns) ||
                                     must_not_wait(d, (uint16_t)caller, call->start_ns)))
            continue;
        enum cause cause =
            d->group_of[i] == NONE ? cause_of_wait(d, i) : d->groups.at[d->group_of[i]].worst.cause;
        sight_violation(d, i, call->stack, cause, call_wait(d->m, i)->blocked_ns);
    }
}
