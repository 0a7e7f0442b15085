/* timer-misses-work: a host timer stops before the GPU work inside it has ended. A timer is two
 * reads of one clock by one thread, with launches between them and no other read of that clock. */
#include "diagnose/causes/cause.h"
#include "model/clock_reads.h"

/* A timer is wrong if it misses this much, and this share of what it shows. The end of a kernel and
 * a clock read are placed to within a few tens of microseconds of each other. */
#define MIN_MISSED_NS (50 * US)
enum { MIN_MISSED_PERCENT = 10 };

/* The details of an occurrence, whose call is `longest`. */
struct timer {
    const struct clock_read *start, *stop;
    uint32_t longest;    /* the launch of the longest work that outlasts it, or NONE */
    int64_t work_end_ns; /* of all such work */
};

struct timer_evidence {
    int64_t shown_ns, real_ns;
    bool is_python;
    const struct call_summary *work;
    const struct call_summary *charged; /* the call that waited for the work instead, or NULL */
    int64_t charged_ns;
};

static uint32_t first_call_after(const struct trace *t, int64_t ns)
{
    return VEC_BELOW(&t->calls, start_ns, ns);
}

static bool is_before(const struct diagnosis *d, uint32_t call, int64_t ns)
{
    return call < d->first_fault && call_at(d, call)->start_ns < ns;
}

static void find_missed_work(const struct diagnosis *d, struct timer *timer)
{
    int64_t stop_ns = timer->stop->at_ns;
    int64_t longest_ns = -1;
    uint32_t call = first_call_after(d->t, timer->start->at_ns);

    while (is_before(d, call, stop_ns) && call_at(d, call)->thread != timer->stop->thread)
        call++;

    for (; is_before(d, call, stop_ns); call = d->m->next_call[call]) {
        const struct node *work = call_work(d->m, call);

        if (!work || !(work->flags & NODE_TIMED) || work->end_ns <= stop_ns)
            continue;

        timer->work_end_ns = max64(timer->work_end_ns, work->end_ns);
        if (work->end_ns - work->start_ns > longest_ns) {
            longest_ns = work->end_ns - work->start_ns;
            timer->longest = call;
        }
    }
}

/* Whether both reads come through one helper that returns nothing, and so can only print or
 * throttle. A stopwatch's methods return nothing either, but have telling names. */
static bool is_logger(const struct diagnosis *d, const struct timer *timer, struct fork fork)
{
    const char *const *stopwatch_words = LIST("time", "Time", "now", "clock", "lap", "split", "toc",
                                              "stop", "Stop", "Watch", "watch");
    const struct trace *t = d->t;
    uint32_t a = site_of(&d->sites, timer->start->stack)->user;
    uint32_t b = site_of(&d->sites, timer->stop->stack)->user;

    while (a && b && a != fork.a && same_line(frame_at(t, a), frame_at(t, b))) {
        if (frame_at(t, a)->flags & FRAME_RETURNS_NOTHING &&
            !contains_any(frame_function(t, a), stopwatch_words))
            return true;
        a = frame_at(t, a)->outer;
        b = frame_at(t, b)->outer;
    }
    return false;
}

static bool line_starts_a_timer(const struct trace *t, const struct frame *f)
{
    const char *const *starts =
        LIST("start =", "start=", "&start", "start(", "Start(", "begin =", "&begin", "tic(");
    const char *const *stops = LIST("-", "stop", "Stop", "end", "End", "lapsed", "since");
    const char *line = trace_source(t, f->file, f->line);

    return line && contains_any(line, starts) && !contains_any(line, stops);
}

/* Both reads are on one line, as in a macro. That is a timer if the launch is on that line too. */
static bool is_around_launch(const struct diagnosis *d, const struct timer *timer)
{
    uint32_t read = site_of(&d->sites, timer->stop->stack)->user;
    uint32_t launch = site_at(d, timer->longest)->user;

    /* Where the two stacks part, if at all, they have left that line for different functions. */
    return frame_at(d->t, read)->line && !stacks_fork(d->t, read, launch).in_one_function;
}

static bool precedes_in_source(const struct frame *a, const struct frame *b)
{
    return a->line ? a->line < b->line : a->offset < b->offset;
}

/* A stop comes after its start in the source. Otherwise they are of different rounds of a loop. */
static bool is_start_and_stop(const struct diagnosis *d, const struct timer *timer)
{
    const struct trace *t = d->t;
    uint32_t start = timer->start->stack;
    uint32_t stop = timer->stop->stack;

    if (!site_of(&d->sites, stop)->user)
        return false;
    if (has_only_caller(t, start))
        return true;

    struct fork fork = stacks_fork(t, start, stop);

    if (!fork.a && start != stop)
        return is_around_launch(d, timer);

    return fork.in_one_function && precedes_in_source(frame_at(t, fork.a), frame_at(t, fork.b)) &&
           !line_starts_a_timer(t, frame_at(t, fork.b)) && !is_logger(d, timer, fork);
}

static void add_if_wrong(struct diagnosis *d, struct timer timer)
{
    int64_t shown_ns = timer.stop->at_ns - timer.start->at_ns;
    struct occurrence occurrence = {
        .cause = CAUSE_TIMER_MISSES_WORK,
        .call = timer.longest,
        .stack = timer.stop->stack,
        .lost_ns = timer.work_end_ns - timer.stop->at_ns,
        OCCURRENCE_DETAILS(timer),
    };

    if (occurrence.lost_ns >= max64(MIN_MISSED_NS, shown_ns * MIN_MISSED_PERCENT / 100))
        add_occurrence(d, occurrence);
}

static void detect(struct diagnosis *d)
{
    const struct trace *t = d->t;
    struct map last_read = {0};   /* by thread and clock */
    struct map is_periodic = {0}; /* by stack: it follows itself, as a progress bar's read does */
    VEC(struct timer) timers = {0};

    for (uint32_t i = 0; i < t->reads.count; i++) {
        const struct clock_read *read = &t->reads.at[i];
        uint64_t clock = key_pair(read->thread, read->function);
        uint32_t before = map_get(&last_read, clock);

        if (!d->is_timer[i])
            continue;
        map_set(&last_read, clock, i);
        if (before == NONE)
            continue;

        struct timer timer = {.start = &t->reads.at[before], .stop = read, .longest = NONE};

        if (timer.start->stack == read->stack)
            map_set(&is_periodic, read->stack, true);
        find_missed_work(d, &timer);
        if (timer.longest != NONE && is_start_and_stop(d, &timer))
            VEC_PUSH(&timers, timer);
    }

    for (uint32_t i = 0; i < timers.count; i++)
        if (map_get(&is_periodic, timers.at[i].stop->stack) == NONE)
            add_if_wrong(d, timers.at[i]);

    free(timers.at);
    map_free(&last_read);
    map_free(&is_periodic);
}

/* The call that waits longest while the missed work still runs looks slow in its place. */
static void gather_charged_call(const struct diagnosis *d, const struct timer *timer,
                                struct finding *f)
{
    struct timer_evidence *evidence = f->evidence;
    uint32_t charged = NONE;
    uint32_t call = first_call_after(d->t, timer->stop->at_ns);

    for (; is_before(d, call, timer->work_end_ns); call++) {
        if (blocked_ns_at(d, call) > evidence->charged_ns) {
            evidence->charged_ns = blocked_ns_at(d, call);
            charged = call;
        }
    }
    evidence->charged = finding_keep_call(f, d, charged);
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct timer_evidence *evidence = f->evidence;
    const struct timer *timer = g->worst.details;

    evidence->shown_ns = timer->stop->at_ns - timer->start->at_ns;
    evidence->real_ns = timer->work_end_ns - timer->start->at_ns;
    evidence->is_python = frame_at(d->t, timer->stop->stack)->kind == FRAME_PYTHON;
    evidence->work = finding_keep_call(f, d, timer->longest);
    gather_charged_call(d, timer, f);

    set_text(&f->api, "%s", trace_text(d->t, timer->stop->function));
    f->blocked_ns = 0; /* that nobody waited is the very fault */
}

static void word(const struct finding *f, struct words *words)
{
    const struct timer_evidence *evidence = f->evidence;
    char *work = summary_as_launch(evidence->work);

    set_text(&words->message, "a timer stops before the GPU work inside it has finished");
    set_text(&words->evidence, "it spanned %s, but %s took until %s",
             duration(evidence->shown_ns).text, work, duration(evidence->real_ns).text);
    free(work);

    if (f->count > 1)
        add_detail(words, "that happened %s times; this is the worst", grouped(f->count).text);

    if (evidence->charged) {
        char *call = summary_as_call(evidence->charged);

        add_detail(words, "%s then waited %s for it, and looks slow in its place", call,
                   duration(evidence->charged_ns).text);
        free(call);
    }

    if (evidence->is_python)
        set_text(&words->fix,
                 "wait for the GPU before the second read (torch.cuda.synchronize(), a stream's "
                 "synchronize(), block_until_ready()), or time with CUDA events");
}

const struct cause_info timer_misses_work_cause = {
    .name = "timer-misses-work",
    .min_severity = SEVERITY_WARNING,
    .traits = TRAIT_SHOWS_WORK,
    .colour = COLOUR_NEEDLESS,

    .why = "A host timer stopped before the GPU work that was launched inside it had finished. It "
           "measured the launch, and a later call is charged for the work.",
    .fix = "wait for the GPU before the second clock read, or time with CUDA events",
    .before = "t0 = now();\n"
              "step<<<g, b>>>();\n"
              "t1 = now();",
    .after = "t0 = now();\n"
             "step<<<g, b>>>();\n"
             "cudaDeviceSynchronize();\n"
             "t1 = now();",

    .detect = detect,
    .phase = PHASE_AFTER_WAITS,
    .evidence_size = sizeof(struct timer_evidence),
    .gather = gather,
    .word = word,
};
