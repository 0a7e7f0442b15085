/* Both fixes save microseconds on each of many calls. The calls are taken in runs, from one that
 * drains the queue to the next, and a run gains no more than the GPU idled during it. Recording
 * costs much of that gain, so the command has --no-record. */
#include "diagnose/queue_advice.h"

#include "diagnose/fix_advice.h"
#include "diagnose/fix_facts.h"
#include "diagnose/words.h"
#include "model/costs.h"
#include "model/pauses.h"

/* Fewer calls end before the queue has started and learned their kernels. */
enum { MIN_CALLS = 2000 };

/* A smaller share of the span would be lost in the noise of a second run. */
enum { MIN_GAIN_PERCENT = 5 };

/* Measured on an H100: what it saves to queue a launch, and to defer a wait. */
enum { QUEUEING_GAIN_NS = 3000, DEFERRING_GAIN_NS = 5000 };

struct run {
    int64_t start_ns, recorder_ns;
    int64_t queued, deferred;
    int64_t in_launches_ns, between_launches_ns;
    int64_t gaps_ns; /* between kernels that were waiting in their stream */
    bool fills_stream;
};

struct estimate {
    const struct diagnosis *d;
    enum { MAY_DEFER_UNKNOWN, MAY_DEFER, MAY_NOT_DEFER } deferring;
    struct pauses pauses;
    uint32_t next_read;
    struct run run;
    struct queue_gain gain;
};

/* Only the thread itself can put work into its own default stream. */
static bool can_be_queued(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);

    if (call->stream == NONE || call->flags & (CALL_CAPTURED | CALL_UNSEEN) ||
        d->t->streams.at[call->stream].kind == STREAM_PER_THREAD)
        return false;
    if (kind_at(d, index) != API_COPY)
        return kind_at(d, index) == API_LAUNCH || kind_at(d, index) == API_MEMSET;
    if (call->direction != COPY_H2D)
        return call->direction == COPY_D2D;
    return call->memory == MEMORY_PAGEABLE && call_bytes(d->t, call) <= FIX_QUEUED_UPLOAD_BYTES &&
           !call_device(d->t, call)->reaches_pageable;
}

static bool is_clock_read_before(struct estimate *e, uint32_t call)
{
    const struct trace *t = e->d->t;
    int64_t after_ns = t->calls.at[call - 1].start_ns;

    while (e->next_read < t->reads.count && t->reads.at[e->next_read].at_ns < after_ns)
        e->next_read++;
    return e->next_read < t->reads.count &&
           t->reads.at[e->next_read].at_ns < t->calls.at[call].start_ns;
}

/* With one thread, the neighbours in the trace are the calls before and after. The policy is asked
 * only once, since that takes a pass over the trace. */
static bool can_be_deferred(struct estimate *e, uint32_t wait)
{
    const struct diagnosis *d = e->d;
    if (e->deferring == MAY_NOT_DEFER || wait == 0 || wait + 1 >= d->t->calls.count)
        return false;

    uint32_t last_work = can_be_queued(d, wait) ? wait : wait - 1;
    bool is_followed = can_be_queued(d, wait + 1) ||
                       call_api(d->t, call_at(d, wait + 1))->safety == SAFETY_DOWNLOAD;
    if (!can_be_queued(d, last_work) || !is_followed ||
        call_at(d, last_work)->stream != call_at(d, wait + 1)->stream ||
        is_clock_read_before(e, wait + 1))
        return false;

    if (e->deferring == MAY_DEFER_UNKNOWN) {
        struct wait_facts facts = fix_facts_at(d->t, &d->needs.account, wait);
        bool may = has_one_caller(&e->pauses) && hazards_decide(&facts).outcome == WAIT_REMOVED;
        e->deferring = may ? MAY_DEFER : MAY_NOT_DEFER;
    }
    return e->deferring == MAY_DEFER;
}

/* The submit thread falls behind if the stream is full, or if a launch takes the driver longer than
 * the program takes to get to the next. */
static bool forms_backlog(const struct run *r)
{
    return r->fills_stream || r->in_launches_ns - r->recorder_ns > r->between_launches_ns;
}

/* A backlog goes out as graphs, whose kernels have no gaps. The recorder's cost is no part of those
 * gaps, since the kernels were already waiting. */
static int64_t avoidable_idle_ns(const struct estimate *e, int64_t end_ns)
{
    const struct run *r = &e->run;
    int64_t busy_ns = busy_within(&e->d->busy, (struct span){r->start_ns, end_ns});
    int64_t idle_ns = end_ns - r->start_ns - busy_ns;

    return max64(forms_backlog(r) ? min64(r->gaps_ns, idle_ns) : 0, idle_ns - r->recorder_ns);
}

static void note_launch(struct estimate *e, uint32_t launch)
{
    const struct diagnosis *d = e->d;
    const struct call *call = call_at(d, launch);
    const struct node *work = call_work(d->m, launch);
    struct run *r = &e->run;

    r->in_launches_ns += call->end_ns - call->start_ns;
    if (r->queued)
        r->between_launches_ns += length_ns(pause_before(&e->pauses, launch).span);

    if (work && work->flags & NODE_QUEUED)
        r->gaps_ns += node_gap_ns(work);
    r->fills_stream |= call_wait(d->m, launch)->block_reason == BLOCK_QUEUE_FULL;
}

static void end_run(struct estimate *e, int64_t end_ns)
{
    const struct run *r = &e->run;
    int64_t host_ns = max64(0, r->queued - FIX_UNGAINFUL_CALLS) * QUEUEING_GAIN_NS +
                      r->deferred * DEFERRING_GAIN_NS;

    if (host_ns > 0)
        e->gain.ns += min64(host_ns, avoidable_idle_ns(e, end_ns));
    e->gain.calls += r->queued;
    e->run = (struct run){.start_ns = end_ns};
}

static void take_call(struct estimate *e, uint32_t index)
{
    const struct diagnosis *d = e->d;
    const struct call *call = call_at(d, index);
    enum api_kind kind = kind_at(d, index);
    bool is_queued = can_be_queued(d, index);

    bool is_blocking_copy =
        kind == API_COPY && call->direction != COPY_D2D && !call_api(d->t, call)->async;
    bool may_go =
        kind == API_SYNC_DEVICE || kind == API_SYNC_STREAM || (is_blocking_copy && is_queued);
    bool is_deferred = may_go && can_be_deferred(e, index);
    bool drains =
        may_go || kind == API_SYNC_EVENT || kind == API_FREE || (kind == API_COPY && !is_queued);

    if (!e->run.start_ns)
        e->run.start_ns = call->start_ns;
    e->run.recorder_ns += profiler_cost_ns(d->m, index);
    if (is_queued && kind == API_LAUNCH)
        note_launch(e, index);

    if (drains && !is_deferred) {
        end_run(e, call->end_ns);
    } else {
        e->run.queued += is_queued;
        e->run.deferred += is_deferred;
    }
}

struct queue_gain expect_queue_gain(const struct diagnosis *d)
{
    if (!may_run_fixed(d))
        return (struct queue_gain){0};

    struct estimate e = {.d = d, .pauses = pauses_new(d->m)};
    int64_t end_ns = 0;

    for (uint32_t i = 0; i < d->first_fault; i++) {
        if (spans_contain(&d->span, call_at(d, i)->start_ns)) {
            take_call(&e, i);
            end_ns = call_at(d, i)->end_ns;
        } else if (e.run.start_ns) {
            end_run(&e, end_ns);
            e.run.start_ns = 0;
        }
    }

    end_run(&e, end_ns);
    pauses_free(&e.pauses);
    return e.gain;
}

/* NULL if none of them saves anything. */
static struct finding *find_adviser(struct analysis *a)
{
    struct finding *best = NULL;

    for (uint32_t i = 0; i < a->findings.count; i++) {
        struct finding *f = &a->findings.at[i];

        if (has_trait(f->cause, TRAIT_ADVISES_QUEUE) && f->saving_ns > (best ? best->saving_ns : 0))
            best = f;
    }
    return best;
}

void advise_queueing(struct analysis *a)
{
    struct queue_gain gain = a->queue_gain;
    struct finding *adviser = find_adviser(a);

    /* In a sum, any finding may have been the adviser of its own piece. */
    for (uint32_t i = 0; i < a->findings.count; i++)
        a->findings.at[i].queue_gain_ns = 0;

    if (gain.calls < MIN_CALLS || gain.ns < a->span_ns / 100 * MIN_GAIN_PERCENT)
        return;
    if (adviser && adviser->severity != SEVERITY_NOTE)
        adviser->queue_gain_ns = gain.ns;
}

void word_queue_advice(const struct finding *f, struct words *words)
{
    if (!f->queue_gain_ns)
        return;

    add_detail(words, "with no change to the source, --fix should save about %s",
               duration(f->queue_gain_ns).text);
    set_text(&words->command, "whywait --fix --no-record");
}
