/* Timers that stop before the GPU work launched inside them has ended. A timer is two reads of one
 * clock by one thread, with work launched between them and no other read of that clock. */
#include <stdlib.h>

#include "diagnose/diagnosis.h"
#include "frames/stacks.h"

#define MIN_MISSED_NS (50 * US)

struct timer {
    uint32_t from, to; /* reads */
    uint32_t longest;  /* the launch of its longest work */
    int64_t work_end_ns;
};

static uint32_t first_call_after(const struct trace *t, int64_t ns)
{
    return VEC_BELOW(&t->calls, start_ns, ns);
}

static void describe(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct clock_read *read = &d->t->reads.at[g->worst.other];
    int64_t shown_ns = g->worst.figures[0], real_ns = g->worst.figures[1];
    char *work = launch_text(d, g->worst.call);
    set_text(&f->api, "%s", trace_text(d->t, read->function));
    set_text(&f->words.message, "a timer stops before the GPU work inside it has finished");
    set_text(&f->words.evidence, "it spanned %s, but %s took until %s", duration(shown_ns).text,
             work, duration(real_ns).text);
    if (g->count > 1)
        add_detail(f, "that happened %s times; this is the worst", grouped(g->count).text);
    f->blocked_ns = 0;
    free(work);
    uint32_t absorber = NONE;
    for (uint32_t i = first_call_after(d->t, read->at_ns);
         i < d->fault && call_at(d, i)->start_ns < read->at_ns + real_ns - shown_ns; i++)
        if (call_wait(d->m, i)->blocked_ns >
            (absorber == NONE ? 0 : call_wait(d->m, absorber)->blocked_ns))
            absorber = i;
    if (absorber != NONE) {
        char *call = call_text(d, absorber);
        add_detail(f, "%s then waited %s for it, and looks slow in its place", call,
                   duration(call_wait(d->m, absorber)->blocked_ns).text);
        free(call);
    }
    if (d->t->frames.at[read->stack].kind == FRAME_PYTHON)
        set_text(&f->words.fix,
                 "wait for the GPU before the second read (torch.cuda.synchronize(), a stream's "
                 "synchronize(), block_until_ready()), or time with CUDA events");
}

static void find_work(const struct diagnosis *d, struct timer *timer)
{
    const struct clock_read *from = &d->t->reads.at[timer->from], *to = &d->t->reads.at[timer->to];
    int64_t longest_ns = -1;
    uint32_t i = first_call_after(d->t, from->at_ns);
    while (i < d->fault && call_at(d, i)->thread != to->thread &&
           call_at(d, i)->start_ns < to->at_ns)
        i++;
    for (; i < d->fault && call_at(d, i)->start_ns < to->at_ns; i = d->m->next_call[i]) {
        const struct node *node =
            d->m->work_of[i] == NONE ? NULL : &d->m->nodes.at[d->m->work_of[i]];
        if (!node || !(node->flags & NODE_TIMED) || node->end_ns <= to->at_ns)
            continue;
        timer->work_end_ns = max64(timer->work_end_ns, node->end_ns);
        if (node->end_ns - node->start_ns > longest_ns) {
            longest_ns = node->end_ns - node->start_ns;
            timer->longest = i;
        }
    }
}

/* Both reads are in one function that hands nothing back: it can only print or throttle. */
static bool is_logger(const struct diagnosis *d, uint32_t a, uint32_t b, struct fork fork)
{
    const struct frame *frames = d->t->frames.at;
    a = site_of(&d->sites, a)->user;
    b = site_of(&d->sites, b)->user;
    for (; a && b && a != fork.a && same_line(&frames[a], &frames[b]);
         a = frames[a].outer, b = frames[b].outer)
        if (frames[a].flags & FRAME_RETURNS_NOTHING &&
            !contains_any(trace_text(d->t, frames[a].function),
                          LIST("time", "Time", "now", "clock", "lap", "split", "toc", "stop",
                               "Stop", "Watch", "watch")))
            return true;
    return false;
}

static bool starts_a_timer(const struct trace *t, const struct frame *f)
{
    const char *line = trace_source(t, f->file, f->line);
    return line &&
           contains_any(line, LIST("start =", "start=", "&start", "start(", "Start(",
                                   "begin =", "&begin", "tic(")) &&
           !contains_any(line, LIST("-", "stop", "Stop", "end", "End", "lapsed", "since"));
}

/* Both reads are on one line, as in a macro. It is a timer if the launch is on that line too. */
static bool is_around_launch(const struct diagnosis *d, const struct timer *timer)
{
    const struct frame *frames = d->t->frames.at;
    uint32_t read = site_of(&d->sites, d->t->reads.at[timer->to].stack)->user;
    uint32_t launch = site_of(&d->sites, call_at(d, timer->longest)->stack)->user;
    struct fork fork = stacks_fork(d->t, read, launch);
    /* Where the two stacks part, if at all, they have left that line for different functions. */
    return frames[read].line && !fork.in_one_function;
}

/* A stop comes after its start in the source; else the two belong to different rounds of a loop. */
static bool is_start_and_stop(const struct diagnosis *d, const struct timer *timer)
{
    const struct trace *t = d->t;
    uint32_t from = t->reads.at[timer->from].stack, to = t->reads.at[timer->to].stack;
    if (!site_of(&d->sites, to)->user)
        return false;
    if (!t->frames.at[from].outer && t->frames.at[from].kind == FRAME_NATIVE)
        return true;
    struct fork fork = stacks_fork(t, from, to);
    if (!fork.a && from != to)
        return is_around_launch(d, timer);
    const struct frame *a = &t->frames.at[fork.a], *b = &t->frames.at[fork.b];
    return fork.in_one_function && (a->line ? a->line < b->line : a->offset < b->offset) &&
           !starts_a_timer(t, b) && !is_logger(d, from, to, fork);
}

void diagnose_timers(struct diagnosis *d)
{
    const struct trace *t = d->t;
    struct map last_read = {0}, periodic = {0};
    VEC(struct timer) timers = {0};
    for (uint32_t i = 0; i < t->reads.count; i++) {
        const struct clock_read *read = &t->reads.at[i];
        uint64_t clock = key_pair(read->thread, read->function);
        struct timer timer = {map_get(&last_read, clock), i, NONE, 0};
        if (!d->is_timer[i])
            continue;
        map_set(&last_read, clock, i);
        if (timer.from == NONE)
            continue;
        if (t->reads.at[timer.from].stack == read->stack) /* a progress bar, or a loop's deadline */
            map_set(&periodic, read->stack, true);
        find_work(d, &timer);
        if (timer.longest != NONE && is_start_and_stop(d, &timer))
            VEC_PUSH(&timers, timer);
    }
    for (const struct timer *timer = timers.at; timer && timer < timers.at + timers.count;
         timer++) {
        const struct clock_read *from = &t->reads.at[timer->from], *to = &t->reads.at[timer->to];
        int64_t shown_ns = to->at_ns - from->at_ns, missed_ns = timer->work_end_ns - to->at_ns;
        if (missed_ns >= max64(MIN_MISSED_NS, shown_ns / 10) &&
            map_get(&periodic, to->stack) == NONE)
            sight(d, (struct sighting){CAUSE_TIMER_MISSES_WORK, describe, timer->longest, to->stack,
                                       missed_ns, .other = timer->to,
                                       .figures = {shown_ns, shown_ns + missed_ns}});
    }
    free(timers.at);
    map_free(&last_read);
    map_free(&periodic);
}
