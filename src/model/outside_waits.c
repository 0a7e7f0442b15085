/* JAX waits in no CUDA call: its thread sleeps on a lock until a host function wakes it. But that
 * sleep has a time limit, so it begins with a clock read, whose stack shows both the wait and the
 * user's line.
 *
 * The wait is taken to last until the thread's work has ended, with the download that a worker
 * thread makes for it meanwhile, or until the thread shows that it has moved on. */
#include "model/outside_waits.h"

#include <stdlib.h>

#include "frames/frameworks/jax.h"
#include "model/clock_reads.h"

struct search {
    const struct model *m;
    const struct sites *sites;
    struct outside_wait *threads; /* the wait that each is in, if its stack is not 0 */
    outside_waits found;
};

/* The thread is seen to be awake at `ns`. */
static void end_wait(struct search *s, uint32_t thread, int64_t ns)
{
    struct outside_wait wait = s->threads[thread];

    s->threads[thread].stack = 0;
    if (!wait.stack || wait.launch == NONE)
        return;

    int64_t work_end_ns = call_work(s->m, wait.awaited)->end_ns;

    wait.span.end_ns = min64(ns, work_end_ns);
    if (work_end_ns > wait.span.start_ns)
        VEC_PUSH(&s->found, wait);
}

static void take_clock_read(struct search *s, const struct clock_read *read)
{
    struct outside_wait *wait = &s->threads[read->thread];

    /* Such a read may be of the same sleep. */
    if (has_only_caller(s->sites->t, read->stack))
        return;

    if (!jax_waits_for_array(site_route(s->sites, read->stack))) {
        end_wait(s, read->thread, read->at_ns);
    } else if (!wait->stack) {
        wait->stack = read->stack;
        wait->span.start_ns = read->at_ns;
        wait->awaited = wait->launch;
    }
}

/* Any thread that waits for an array's value may be waiting for this download. */
static void take_download(struct search *s, uint32_t call)
{
    for (uint32_t i = 0; i < s->sites->t->threads.count; i++) {
        struct outside_wait *wait = &s->threads[i];

        if (!wait->stack || wait->launch == NONE)
            continue;
        if (call_work(s->m, call)->end_ns > call_work(s->m, wait->awaited)->end_ns &&
            jax_fetches_array(site_route(s->sites, wait->stack)))
            wait->awaited = call;
    }
}

static void take_call(struct search *s, uint32_t index)
{
    const struct call *call = model_call(s->m, index);

    end_wait(s, call->thread, call->start_ns);
    if (!call_ops(s->m->trace, index) || !call_work(s->m, index))
        return;

    s->threads[call->thread].launch = index;
    if (call->direction == COPY_D2H)
        take_download(s, index);
}

outside_waits find_outside_waits(const struct model *m, const struct sites *sites,
                                 uint32_t first_fault)
{
    const struct trace *t = m->trace;
    struct search s = {.m = m, .sites = sites};
    uint32_t read = 0;

    if (!t->reads.count || !uses_jax(t))
        return s.found;

    s.threads = xcalloc(t->threads.count, sizeof *s.threads);
    for (uint32_t i = 0; i < t->threads.count; i++)
        s.threads[i].launch = NONE;

    for (uint32_t call = 0; call <= first_fault; call++) {
        int64_t until_ns = call < t->calls.count ? t->calls.at[call].start_ns : INT64_MAX;

        for (; read < t->reads.count && t->reads.at[read].at_ns < until_ns; read++)
            take_clock_read(&s, &t->reads.at[read]);
        if (call < first_fault)
            take_call(&s, call);
    }

    for (uint32_t i = 0; i < t->threads.count; i++)
        end_wait(&s, i, t->end_ns);
    free(s.threads);
    return s.found;
}
