/* What was unfinished when the program ended: work at an exit, and calls at a signal. */
#include <signal.h>
#include <stdlib.h>

#include "diagnose/diagnosis.h"

static bool prints(const struct diagnosis *d, const struct node *node)
{
    uint32_t kernel = call_at(d, node->call)->kernel;
    return kernel != NONE && d->t->kernels.at[kernel].prints;
}

static void describe_exit(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    char *work = work_text(d, g->worst.call);
    int64_t running = g->worst.figures[0], left_ns = g->worst.figures[1];
    set_text(&f->words.message, "the program ended without waiting for %s%s", work,
             f->kernel ? "()" : "");
    if (!running)
        set_text(&f->words.evidence, "it had run, but no wait delivered its output");
    else
        set_text(&f->words.evidence, "%s operation%s %s%s", grouped((uint64_t)running).text,
                 plural((uint64_t)running),
                 left_ns ? "still queued or running, with work left for "
                         : "that nothing had seen finish",
                 left_ns ? duration(left_ns).text : "");
    if (g->worst.other != NONE) {
        char *printer = launch_text(d, g->worst.other);
        add_detail(f, "the printf output of %s is lost", printer);
        free(printer);
    }
    add_detail(f, "without a wait, a kernel's results, printf output and errors are lost");
    free(work);
}

/* A later launch also delivers what finished kernels have printed. */
static void diagnose_exit(struct diagnosis *d)
{
    struct sighting s = {CAUSE_EXIT_PENDING, describe_exit, NONE, .is_certain = true,
                         .other = NONE};
    int64_t exit_ns = d->t->exit_ns, last_launch_ns = 0;
    for (uint32_t i = 0; i < d->t->calls.count; i++)
        last_launch_ns = launches_kernels(kind_at(d, i)) ? call_at(d, i)->start_ns : last_launch_ns;
    for (uint32_t id = 0; id < d->m->nodes.count; id++) {
        const struct node *node = &d->m->nodes.at[id];
        if (!(node->flags & NODE_HAS_DURATION) || d->covered_by[id] != NONE ||
            call_at(d, node->call)->start_ns > exit_ns)
            continue;
        bool is_running = node->flags & NODE_TIMED
                              ? node->end_ns > exit_ns
                              : kind_at(d, node->call) == API_LAUNCH && !d->t->dropped_records;
        bool is_unheard = prints(d, node) && (is_running || node->end_ns >= last_launch_ns);
        if (s.call == NONE && (is_running || is_unheard))
            s.call = node->call;
        if (s.other == NONE && is_unheard)
            s.other = node->call;
        s.figures[0] += is_running;
        s.figures[1] = max64(s.figures[1], node->end_ns - exit_ns);
    }
    if (s.call != NONE)
        sight(d, s);
}

static void describe_hang(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct trace *t = d->t;
    const struct thread *thread = &t->threads.at[call_at(d, g->worst.call)->thread];
    set_text(&f->words.message, "%s had not returned when the program was stopped%s", f->api,
             t->timed_out ? " by --timeout" : "");
    add_detail(f, "thread %lld (%s) had been in it for %s", (long long)thread->id,
               trace_text(t, thread->name), duration(g->worst.ns).text);
    if (g->count > 1)
        add_detail(f, "%s threads were in this call", grouped(g->count).text);
    enum api_kind kind = kind_at(d, g->worst.call);
    if (call_wait(d->m, g->worst.call)->block_reason == BLOCK_BY_RULE &&
        !api_is_explicit_wait(kind))
        add_detail(f, "%s: %s", f->api, api_behaviour(call_api(t, call_at(d, g->worst.call))));
    f->is_inferred = f->waited_for.count > 1;
    if (f->is_inferred)
        add_detail(f, "none of that work is known to have finished; the oldest is named first");
}

/* Names the work that has no record of its end, the oldest as the one waited for longest. */
static void tally_unfinished(struct diagnosis *d, uint32_t group, uint32_t index)
{
    const struct call *call = call_at(d, index);
    int64_t ns = call_ns(call);
    enum wait_scope scope = call_wait(d->m, index)->scope;
    for (uint32_t id = 0; id < d->m->nodes.count && d->m->nodes.at[id].call <= index; id++) {
        const struct node *node = &d->m->nodes.at[id];
        uint32_t cover = d->covered_by[id];
        bool is_open =
            cover == NONE ? scope == WAIT_NOTHING : call_at(d, cover)->flags & CALL_UNFINISHED;
        if (is_open && (node->flags & (NODE_HAS_DURATION | NODE_TIMED)) == NODE_HAS_DURATION &&
            node->call != index && call_at(d, node->call)->context == call->context) {
            tally_work(d, group, node->call, ns);
            ns = 0;
        }
    }
}

static void diagnose_hangs(struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->t->calls.count; i++) {
        if (!(call_at(d, i)->flags & CALL_UNFINISHED))
            continue;
        d->group_of[i] =
            sight(d, (struct sighting){CAUSE_HANG, describe_hang, i, .ns = call_ns(call_at(d, i)),
                                       .is_certain = true});
        tally_unfinished(d, d->group_of[i], i);
    }
}

/* A program that crashed by itself was not stuck, whatever its other threads were in. */
static bool was_stopped(const struct trace *t)
{
    bool crashed = t->signal == SIGABRT || t->signal == SIGSEGV || t->signal == SIGBUS ||
                   t->signal == SIGFPE || t->signal == SIGILL;
    return t->was_interrupted || (t->ending == ENDING_SIGNAL && !crashed);
}

void diagnose_endings(struct diagnosis *d)
{
    if (was_stopped(d->t))
        diagnose_hangs(d);
    else if (d->t->exit_ns && d->fault == d->t->calls.count && !d->t->late_fault)
        diagnose_exit(d);
}
