/* wide-sync: a wait is needed, but for less than it covers, or less often than it is made.
 * model/needs.c decides that. */
#include <string.h>

#include "diagnose/causes/cause.h"
#include "diagnose/causes/last_wait.h"
#include "diagnose/queue_advice.h"

/* Recording an event and waiting for it cost a few microseconds, so less surplus is no gain. */
#define MIN_SURPLUS_NS (50 * US)

/* The advice names so many timers' lines. */
enum { MAX_TIMERS = 4 };

struct wide_sync_evidence {
    const struct call_summary *enough; /* the last work that it is needed for; NULL for timers */
    bool is_last_of_stream;

    /* If only timers need it: */
    uint64_t calls, timed_calls;
    const char *timers[MAX_TIMERS]; /* their lines, up to the first NULL */
    bool has_more_timers, ends_thread;
};

static bool is_rarely_timed(const struct diagnosis *d, uint32_t call)
{
    return d->needs.of_call[call] == NEED_RARE_TIMER;
}

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    uint32_t node = map_get(&d->needs.enough, wait->call);

    /* The rounds that a timer follows go on waiting, at that timer. */
    if (wait->reason == BLOCK_BY_RULE && is_rarely_timed(d, wait->call)) {
        if (map_get(&d->needs.only_timer, wait->call) == NONE)
            wait->edit = EDIT_REMOVE;
        return true;
    }

    if (wait->reason != BLOCK_BY_RULE || node == NONE || d->needs.of_call[wait->call] == NEED_LAST)
        return false;

    int64_t enough_ns = max64(d->m->nodes.at[node].end_ns, call_start_ns(d->m, wait->call));
    if (node_ready_ns(d->m, call_waits_at(d->m, wait->call)) - enough_ns < MIN_SURPLUS_NS)
        return false;

    wait->edit = EDIT_TAILORED;
    return true;
}

static void detect(struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->first_fault && d->needs.enough.used; i++)
        if (cause_at(d, i) == CAUSE_WIDE_SYNC && !is_rarely_timed(d, i))
            changes_add(&d->changes, i)->awaits = map_get(&d->needs.enough, i);
}

static bool is_last_of_stream(const struct diagnosis *d, uint32_t work, uint32_t wait)
{
    for (uint32_t i = work + 1; i < wait; i++)
        if (call_work(d->m, i) && call_at(d, i)->stream == call_at(d, work)->stream)
            return false;
    return d->t->streams.at[call_at(d, work)->stream].kind != STREAM_LEGACY;
}

static void add_timer(struct finding *f, const char *line)
{
    struct wide_sync_evidence *evidence = f->evidence;

    for (int i = 0; i < MAX_TIMERS; i++) {
        if (!evidence->timers[i])
            evidence->timers[i] = finding_keep(f, xstrdup(line));
        if (strcmp(evidence->timers[i], line) == 0)
            return;
    }
    evidence->has_more_timers = true;
}

static void add_timer_at(const struct diagnosis *d, uint32_t stack, struct finding *f)
{
    uint32_t user = site_of(&d->sites, stack)->user;
    struct location where = location_of(d->t, user ? user : stack);
    char *line = location_text(&where);

    add_timer(f, line);
    free(line);
    location_free(&where);
}

static void gather_timers(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct wide_sync_evidence *evidence = f->evidence;

    /* The line changes for the whole run, also outside a selected range. */
    for (uint32_t i = 0; i < d->first_fault; i++) {
        if (!is_rarely_timed(d, i) || !is_own_call(d, i) ||
            site_at(d, i)->key != site_at(d, g->worst.call)->key)
            continue;

        uint32_t read = map_get(&d->needs.only_timer, i);

        evidence->calls++;
        if (read != NONE) {
            evidence->timed_calls++;
            add_timer_at(d, d->t->reads.at[read].stack, f);
        }
    }

    evidence->ends_thread = line_makes_last_wait(d, g->worst.call);
}

static void merge(struct finding *worst, const struct finding *other)
{
    struct wide_sync_evidence *evidence = worst->evidence;
    const struct wide_sync_evidence *more = other->evidence;

    for (int i = 0; i < MAX_TIMERS && more->timers[i]; i++)
        add_timer(worst, more->timers[i]);
    evidence->has_more_timers |= more->has_more_timers;
    evidence->ends_thread |= more->ends_thread;
}

static void add(struct finding *sum, const struct finding *part)
{
    struct wide_sync_evidence *evidence = sum->evidence;
    const struct wide_sync_evidence *more = part->evidence;

    evidence->calls += more->calls;
    evidence->timed_calls += more->timed_calls;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    if (is_rarely_timed(d, g->worst.call)) {
        gather_timers(d, g, f);
        return;
    }

    struct wide_sync_evidence *evidence = f->evidence;
    uint32_t work = d->m->nodes.at[map_get(&d->needs.enough, g->worst.call)].call;

    evidence->enough = finding_keep_call(f, d, work);
    evidence->is_last_of_stream = is_last_of_stream(d, work, g->worst.call);
}

static void word_timers(const struct finding *f, struct words *words)
{
    const struct wide_sync_evidence *evidence = f->evidence;

    set_text(&words->message, "%s is needed only by a timer, in %s of its %s calls", f->api,
             grouped(evidence->timed_calls).text, grouped(evidence->calls).text);

    set_text(&words->fix, "move the wait to just before the clock is read");
    for (int i = 0; i < MAX_TIMERS && evidence->timers[i]; i++)
        append(&words->fix, "%s %s", i ? " and" : ", at", evidence->timers[i]);
    if (evidence->has_more_timers)
        append(&words->fix, ", and by every other timer");

    if (evidence->ends_thread)
        add_detail(words, LAST_WAIT_DETAIL);
    word_queue_advice(f, words);
}

static void word(const struct finding *f, struct words *words)
{
    const struct wide_sync_evidence *evidence = f->evidence;

    if (!evidence->enough) {
        word_timers(f, words);
        return;
    }

    char *work = summary_as_launch(evidence->enough);

    set_text(&words->message, "%s is needed, but waits for more than it must", f->api);
    add_detail(words, "no work after %s reaches memory that the host or another process sees",
               work);

    if (evidence->is_last_of_stream)
        set_text(&words->fix, "wait only for %s, with cudaStreamSynchronize",
                 evidence->enough->stream);
    else
        set_text(&words->fix,
                 "record an event right after %s, and wait for that with cudaEventSynchronize",
                 work);
    free(work);
}

const struct cause_info wide_sync_cause = {
    .name = "wide-sync",
    .traits = TRAIT_IS_STEADY | TRAIT_ADVISES_QUEUE,
    .colour = COLOUR_NEEDLESS,

    .calls = EXPLICIT_WAITS,
    .why = "A wait guards memory that the host or another process uses next, but it also covers "
           "later work that cannot reach any such memory. Or only a timer needs it, and in at most "
           "half of its calls: that wait belongs at the timer.",
    .fix = "wait for an event that is recorded right after the needed work",
    .before = "pack<<<g, b>>>(halo);\n"
              "interior<<<g, b>>>(field);\n"
              "cudaDeviceSynchronize();",
    .after = "pack<<<g, b>>>(halo);\n"
             "cudaEventRecord(packed);\n"
             "interior<<<g, b>>>(field);\n"
             "cudaEventSynchronize(packed);",

    .claim_wait = claim_wait,
    .detect = detect,
    .phase = PHASE_AFTER_WAITS,
    .evidence_size = sizeof(struct wide_sync_evidence),
    .gather = gather,
    .merge = merge,
    .add = add,
    .word = word,
};
