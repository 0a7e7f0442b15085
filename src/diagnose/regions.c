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

static void describe(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    set_text(&f->message, "%s waits for the GPU inside a no-wait region", f->api);
    if (!d->m->steps[g->worst.call].blocked_ns)
        set_text(&f->evidence, "%s call%s; the GPU happened to be idle", grouped(g->count).text,
                 plural(g->count));
    add_detail(f, "the cause is `%s`: %s", causes[g->worst.reason].name,
               causes[g->worst.reason].why);
}

typedef VEC(const struct range *) range_stack;

/* The innermost marked range around `ns` decides. */
static bool forbids_waits(const struct diagnosis *d, range_stack *open, int64_t ns)
{
    while (open->count && open->at[open->count - 1]->end_ns < ns)
        open->count--;
    return open->count && starts_with(trace_text(d->t, open->at[open->count - 1]->name), NO_WAIT);
}

/* Only calls that wait by rule count, so that the verdict does not depend on the run's timing. */
void diagnose_regions(struct diagnosis *d)
{
    const struct trace *t = d->t;
    range_stack *open = xcalloc(t->threads.count, sizeof *open);
    for (uint32_t i = 0, next = 0; i < d->fault && t->ranges.count; i++) {
        const struct call *call = call_at(d, i);
        for (; next < t->ranges.count && t->ranges.at[next].start_ns <= call->start_ns; next++) {
            const char *name = trace_text(t, t->ranges.at[next].name);
            if (starts_with(name, NO_WAIT) || starts_with(name, MAY_WAIT))
                VEC_PUSH(&open[t->ranges.at[next].thread], &t->ranges.at[next]);
        }
        enum hold hold = d->m->steps[i].hold;
        bool always_waits = (hold == HOLD_BY_RULE && !(call->flags & CALL_POLLED)) ||
                            (hold == HOLD_BLOCKING_LAUNCH && !t->pinpointed);
        if (!always_waits || !forbids_waits(d, &open[call->thread], call->start_ns))
            continue;
        enum cause cause =
            d->group_of[i] == NONE ? cause_of_wait(d, i) : d->groups.at[d->group_of[i]].worst.cause;
        sight(d, (struct sighting){CAUSE_NO_WAIT_VIOLATED, describe, i,
                                   .ns = d->m->steps[i].blocked_ns, .is_certain = true,
                                   .reason = cause == CAUSE_COUNT ? CAUSE_FIRST_CALL : (int)cause});
    }
    for (uint32_t i = 0; i < t->threads.count; i++)
        free(open[i].at);
    free(open);
}
