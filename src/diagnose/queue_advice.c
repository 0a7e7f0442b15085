/* Both fixes save microseconds on each of many calls, and take a few hundred calls to start.
 * Recording costs much of that gain, so the command has --no-record. */
#include "diagnose/queue_advice.h"

#include "diagnose/fix_advice.h"
#include "diagnose/fix_facts.h"
#include "diagnose/words.h"

/* Fewer calls end before the queue has started and learned their kernels. */
enum { MIN_CALLS = 2000 };

/* A smaller share of the span would be lost in the noise of a second run. */
enum { MIN_GAIN_PERCENT = 5 };

/* Measured on an H100: what a queued launch saves its thread at the least, and what a wait for the
 * queue costs. So a row gains from its ninth launch on. */
#define LAUNCH_GAIN_NS INT64_C(2400)
#define ROW_COST_NS (8 * LAUNCH_GAIN_NS)

static struct queue_advice advice_of(const struct diagnosis *d, struct finding *f, int64_t gain_ns)
{
    if (gain_ns < span_ns(d) * MIN_GAIN_PERCENT / 100)
        return (struct queue_advice){0};
    return (struct queue_advice){gain_ns, may_advise_fix(d, f)};
}

/* Only the thread itself can launch into its own default stream. */
static bool can_be_queued(const struct diagnosis *d, const struct call *call)
{
    return call_kind(d->t, call) == API_LAUNCH && call->stream != NONE &&
           d->t->streams.at[call->stream].kind != STREAM_PER_THREAD;
}

struct queue_advice advise_queueing(const struct diagnosis *d, const struct group *g,
                                    struct finding *f, uint64_t launches, uint64_t rows)
{
    if (launches < MIN_CALLS || !can_be_queued(d, call_at(d, g->worst.call)))
        return (struct queue_advice){0};

    int64_t host_gain_ns = (int64_t)launches * LAUNCH_GAIN_NS - (int64_t)rows * ROW_COST_NS;
    return advice_of(d, f, min64(host_gain_ns, g->saving_ns));
}

static bool has_one_cuda_thread(const struct diagnosis *d)
{
    uint32_t threads = 0;

    for (uint32_t thread = 0; thread < d->t->threads.count; thread++)
        if (d->m->first_call[thread] != NONE)
            threads++;
    return threads == 1;
}

/* With one thread, the neighbours in the trace are the calls before and after. */
static bool lies_between_launches_of_one_stream(const struct diagnosis *d, uint32_t wait)
{
    if (wait == 0 || wait + 1 >= d->t->calls.count)
        return false;

    const struct call *before = call_at(d, wait - 1);
    const struct call *after = call_at(d, wait + 1);
    return can_be_queued(d, before) && can_be_queued(d, after) && before->stream == after->stream;
}

struct queue_advice advise_deferring(const struct diagnosis *d, const struct group *g,
                                     struct finding *f)
{
    uint32_t wait = g->worst.call;
    if (f->count < MIN_CALLS || !has_one_cuda_thread(d) ||
        !lies_between_launches_of_one_stream(d, wait))
        return (struct queue_advice){0};

    struct wait_facts facts = fix_facts_at(d->t, &d->needs.account, wait);
    if (hazards_decide(&facts).outcome != WAIT_REMOVED)
        return (struct queue_advice){0};
    return advice_of(d, f, g->saving_ns);
}

void word_queue_advice(const struct queue_advice *advice, struct words *words)
{
    if (!advice->is_suggested)
        return;

    add_detail(words, "with no change to the source, --fix should save about %s",
               duration(advice->gain_ns).text);
    set_text(&words->command, "whywait --fix --no-record");
}
