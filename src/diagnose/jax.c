/* JAX waits in no CUDA call: its thread sleeps on a lock until a host function wakes it. But that
 * sleep has a time limit, so it begins with a clock read, whose stack shows both the wait and the
 * user's line. The wait is taken to last until the thread's work has ended, and the download that
 * a worker thread makes for it meanwhile, or until the thread moves on.
 * A replay knows only calls, so no saving is worked out. */
#include <stdlib.h>

#include "diagnose/diagnosis.h"

struct sleeper {
    uint32_t work;    /* the thread's last call that has a GPU record, or NONE */
    uint32_t stack;   /* of the wait that it is in, or 0 */
    uint32_t awaited; /* `work`, or the download that ends the wait */
    int64_t since_ns;
};

static bool fetches(const struct diagnosis *d, uint32_t stack)
{
    return stack_passes_through(&d->sites, stack, LIST("Numpy"));
}

static void describe(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    set_text(&f->api, "block_until_ready");
    set_text(&f->words.message, "JAX waits for an array%s",
             fetches(d, g->worst.stack) ? ", to read it on the host" : "");
    f->is_inferred = true;
    free(f->kernel); /* these two are the launch's, not the wait's */
    free(f->range);
    f->kernel = f->range = NULL;
    add_detail(f, "inferred: JAX waits outside CUDA, so no saving is worked out");
}

static int64_t work_end_ns(const struct diagnosis *d, uint32_t call)
{
    return d->m->nodes.at[d->m->work_of[call]].end_ns;
}

static void wake(struct diagnosis *d, struct sleeper *s, int64_t ns)
{
    uint32_t stack = s->stack;
    s->stack = 0;
    if (!stack || s->work == NONE || work_end_ns(d, s->awaited) <= s->since_ns)
        return;
    struct span wait = {s->since_ns, min64(ns, work_end_ns(d, s->awaited))};
    int64_t lost_ns = wait.end_ns - wait.start_ns;
    if (must_not_wait(d, call_at(d, s->work)->thread, wait.start_ns))
        sight_violation(d, s->work, stack, CAUSE_SYNC, lost_ns);
    uint32_t group =
        sight(d, (struct sighting){CAUSE_SYNC, describe, s->work, stack, .ns = lost_ns});
    if (group == NONE)
        return;
    tally_chain(d, group, d->m->work_of[s->awaited], wait);
    VEC_PUSH(&d->outside_waits, wait);
}

static void pass_read(struct diagnosis *d, struct sleeper *s, const struct clock_read *read)
{
    if (!d->t->frames.at[read->stack].outer && d->t->frames.at[read->stack].kind == FRAME_NATIVE)
        return; /* only its caller is known, which may be the same sleep */
    if (!stack_passes_through(&d->sites, read->stack, LIST("jax::BlockUntilReady"))) {
        wake(d, s, read->at_ns);
    } else if (!s->stack) {
        s->stack = read->stack;
        s->since_ns = read->at_ns;
        s->awaited = s->work;
    }
}

static void pass_download(const struct diagnosis *d, struct sleeper *threads, uint32_t call)
{
    for (struct sleeper *s = threads; s < threads + d->t->threads.count; s++)
        if (s->stack && s->work != NONE && work_end_ns(d, call) > work_end_ns(d, s->awaited) &&
            fetches(d, s->stack))
            s->awaited = call;
}

static bool uses_jax(const struct trace *t)
{
    for (uint32_t i = 0; i < t->frames.count; i++)
        if (starts_with(trace_text(t, t->frames.at[i].function), "jax::"))
            return true;
    return false;
}

void diagnose_jax(struct diagnosis *d)
{
    const struct trace *t = d->t;
    if (!t->reads.count || !uses_jax(t))
        return;
    struct sleeper *threads = xcalloc(t->threads.count, sizeof *threads);
    for (uint32_t i = 0; i < t->threads.count; i++)
        threads[i].work = NONE;
    for (uint32_t i = 0, read = 0; i <= d->fault; i++) {
        int64_t until_ns = i < t->calls.count ? call_at(d, i)->start_ns : INT64_MAX;
        for (; read < t->reads.count && t->reads.at[read].at_ns < until_ns; read++)
            pass_read(d, &threads[t->reads.at[read].thread], &t->reads.at[read]);
        if (i == d->fault)
            break;
        struct sleeper *s = &threads[call_at(d, i)->thread];
        wake(d, s, until_ns);
        if (!call_ops(t, i) || d->m->work_of[i] == NONE)
            continue;
        s->work = i;
        if (call_at(d, i)->direction == COPY_D2H)
            pass_download(d, threads, i);
    }
    for (uint32_t i = 0; i < t->threads.count; i++)
        wake(d, &threads[i], t->end_ns);
    free(threads);
}
