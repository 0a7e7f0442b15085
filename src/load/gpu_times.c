/* Four things are certain, whatever a file says:
 *
 *   - A call does not run the same work twice at the same time.
 *   - Work in one stream ends in the order in which it was launched.
 *   - Work does not start before its launch.
 *   - It has ended when a wait for it returns.
 *
 * Profilers break the first by writing a record twice, the second by a wrong duration, and the
 * others by converting the GPU's clock wrongly. */
#include "load/gpu_times.h"

#include <stdlib.h>

#include "base/text.h"
#include "trace/links.h"

/* Errors up to this are usual, and the model allows for them. */
#define USUAL_ERROR_NS (100 * US)
/* So is a drift of 2% during a long wait, in traces of old profilers. */
enum { NS_PER_NS_OF_USUAL_DRIFT = 50 };

/* No clock is converted this badly for only some records. They were stamped with another. */
#define OTHER_CLOCK_NS (1 * SECOND)

/* The clocks disagree if at least this share of the work contradicts its calls. Less than that
 * changes no verdict. */
enum { MIN_WRONG_PERCENT = 5 };

static bool is_repeat(const struct op *a, const struct op *b)
{
    return a->call == b->call && a->start_ns == b->start_ns && a->end_ns == b->end_ns &&
           a->stream == b->stream && a->kernel == b->kernel && a->end_ns > a->start_ns;
}

static int64_t early_by_ns(const struct trace *t, const struct op *op)
{
    if (op->call == NONE)
        return 0;
    return t->calls.at[op->call].start_ns - op->start_ns;
}

/* If most work is that early, it is the whole clock that is off. */
static bool few_are_on_other_clock(const struct trace *t)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < t->ops.count; i++)
        count += early_by_ns(t, &t->ops.at[i]) > OTHER_CLOCK_NS;
    return count < t->ops.count / 2;
}

static void drop_impossible_ops(struct trace *t)
{
    bool drops_early_ones = few_are_on_other_clock(t);
    uint32_t repeats = 0, early = 0, kept = 0;

    for (uint32_t i = 0; i < t->ops.count; i++) {
        const struct op *op = &t->ops.at[i];

        if (kept && is_repeat(&t->ops.at[kept - 1], op))
            repeats++;
        else if (drops_early_ones && early_by_ns(t, op) > OTHER_CLOCK_NS)
            early++;
        else
            t->ops.at[kept++] = *op;
    }
    if (kept == t->ops.count)
        return;

    t->ops.count = kept;
    trace_link(t);

    if (repeats)
        trace_notice(t, NOTICE_REPEATED_OPS,
                     "the trace repeats the records of %s of its GPU operations, which count once",
                     grouped(repeats).text);
    if (early)
        trace_incomplete(
            t, NOTICE_EARLY_OPS,
            "%s of the trace's GPU operations are stamped long before their launches, and "
            "are left out",
            grouped(early).text);
}

/* The nodes of a graph, and the copies of a batch, may run side by side. */
static bool is_in_stream_order(const struct trace *t, const struct op *op)
{
    return op->call != NONE && call_ops(t, op->call) == 1;
}

/* Only the launches of one thread have a certain order. */
static bool outlasts(const struct trace *t, const struct op *op, const struct op *next)
{
    bool is_ahead = t->calls.at[op->call].thread == t->calls.at[next->call].thread &&
                    op->start_ns <= next->start_ns;

    return is_ahead && op->end_ns - next->end_ns > USUAL_ERROR_NS;
}

static void cut_overlong_ops(struct trace *t)
{
    uint32_t *last_in_stream = new_indices(t->streams.count);
    uint32_t cut = 0;

    for (uint32_t i = 0; i < t->ops.count; i++) {
        const struct op *next = &t->ops.at[i];
        if (!is_in_stream_order(t, next) || next->kind != OP_KERNEL)
            continue;

        uint32_t last = last_in_stream[next->stream];
        if (last != NONE && outlasts(t, &t->ops.at[last], next)) {
            t->ops.at[last].end_ns = next->start_ns;
            cut++;
        }
        last_in_stream[next->stream] = i;
    }
    free(last_in_stream);

    if (cut)
        trace_incomplete(t, NOTICE_OVERLONG_KERNELS,
                         "%s of the trace's kernels outlast the next in their stream, so their "
                         "durations are wrong; they are cut short",
                         grouped(cut).text);
}

/* Whether a wait covers all the work that was launched before it. */
static bool waits_for_all(const struct trace *t, const struct call *call)
{
    enum api_kind kind = call_kind(t, call);

    if (call->result)
        return false;
    return (kind == API_SYNC_DEVICE && t->contexts.count == 1) ||
           (kind == API_SYNC_STREAM && t->streams.count == 1);
}

static bool waits_for_own_copy(const struct trace *t, const struct call *call)
{
    return call_kind(t, call) == API_COPY && call->direction == COPY_D2H &&
           call->memory == MEMORY_PAGEABLE;
}

/* By call: a call that did not return until its work had ended, or NONE. */
static uint32_t *find_waits(const struct trace *t)
{
    uint32_t *wait_of = new_indices(t->calls.count);
    uint32_t next_wait = NONE;

    for (uint32_t i = t->calls.count; i-- > 0;) {
        const struct call *call = &t->calls.at[i];

        if (waits_for_own_copy(t, call))
            wait_of[i] = i;
        else if (next_wait != NONE && call->end_ns <= t->calls.at[next_wait].start_ns)
            wait_of[i] = next_wait;

        /* The only stream with work need not be the one that a quick wait asked about. */
        bool has_waited = call->end_ns - call->start_ns > USUAL_ERROR_NS;
        if (waits_for_all(t, call) && (has_waited || call_kind(t, call) == API_SYNC_DEVICE))
            next_wait = i;
    }
    return wait_of;
}

/* By how much the times of some work may be shifted. */
struct leeway {
    int64_t least_ns, most_ns;
    int64_t drift_ns; /* that is usual beyond `most_ns` */
};

static struct leeway leeway_of(const struct trace *t, const uint32_t *wait_of, const struct op *op)
{
    struct leeway leeway = {.least_ns = early_by_ns(t, op), .most_ns = INT64_MAX / 2};

    if (wait_of[op->call] != NONE) {
        const struct call *wait = &t->calls.at[wait_of[op->call]];

        leeway.most_ns = wait->end_ns - op->end_ns;
        leeway.drift_ns = (wait->end_ns - wait->start_ns) / NS_PER_NS_OF_USUAL_DRIFT;
    }
    return leeway;
}

static bool allows(struct leeway leeway, int64_t shift_ns)
{
    return shift_ns >= leeway.least_ns - USUAL_ERROR_NS &&
           shift_ns <= leeway.most_ns + leeway.drift_ns + USUAL_ERROR_NS;
}

/* shift(time) = offset + rate * time */
struct correction {
    double offset_ns, rate;
};

static int64_t shift_at(struct correction correction, int64_t ns)
{
    return (int64_t)(correction.offset_ns + correction.rate * (double)ns);
}

static bool fits(const struct trace *t, const uint32_t *wait_of, struct correction correction)
{
    uint32_t first = trace_ops_without_call(t);
    uint64_t wrong = 0;

    for (uint32_t i = first; i < t->ops.count; i++) {
        const struct op *op = &t->ops.at[i];
        wrong += !allows(leeway_of(t, wait_of, op), shift_at(correction, op->start_ns));
    }
    return wrong * 100 < (uint64_t)(t->ops.count - first) * MIN_WRONG_PERCENT;
}

/* A shift that some work needs, and when. */
struct anchor {
    int64_t at_ns, shift_ns;
};

/* Of ops `first` up to `end`, the one that contradicts its calls most. Work that finds the GPU idle
 * starts at once, and a wait returns at once, so that is close to the clock's true error. */
static struct anchor anchor_among(const struct trace *t, const uint32_t *wait_of, uint32_t first,
                                  uint32_t end)
{
    struct anchor early = {.shift_ns = INT64_MIN}, late = {.shift_ns = INT64_MAX};

    for (uint32_t i = first; i < end; i++) {
        struct leeway leeway = leeway_of(t, wait_of, &t->ops.at[i]);

        if (leeway.least_ns > early.shift_ns)
            early = (struct anchor){t->ops.at[i].start_ns, leeway.least_ns};
        if (leeway.most_ns < late.shift_ns)
            late = (struct anchor){t->ops.at[i].start_ns, leeway.most_ns};
    }

    if (early.shift_ns > 0)
        return early;
    if (late.shift_ns < 0)
        return late;
    return (struct anchor){.at_ns = early.at_ns};
}

/* The line through the anchors of the first and the last quarter of the work. No clock runs at less
 * than half or more than one and a half times its speed. */
static struct correction drift_of(const struct trace *t, const uint32_t *wait_of)
{
    uint32_t first = trace_ops_without_call(t);
    uint32_t quarter = (t->ops.count - first + 3) / 4;
    struct anchor a = anchor_among(t, wait_of, first, first + quarter);
    struct anchor b = anchor_among(t, wait_of, t->ops.count - quarter, t->ops.count);

    if (llabs(b.shift_ns - a.shift_ns) >= (b.at_ns - a.at_ns) / 2)
        return (struct correction){0};

    double rate = (double)(b.shift_ns - a.shift_ns) / (double)(b.at_ns - a.at_ns);
    return (struct correction){(double)a.shift_ns - rate * (double)a.at_ns, rate};
}

static void correct(struct trace *t, struct correction correction)
{
    int64_t largest_ns = 0;

    for (uint32_t i = 0; i < t->ops.count; i++) {
        struct op *op = &t->ops.at[i];

        largest_ns = max64(largest_ns, llabs(shift_at(correction, op->start_ns)));
        op->start_ns = max64(0, op->start_ns + shift_at(correction, op->start_ns));
        op->end_ns = max64(op->start_ns, op->end_ns + shift_at(correction, op->end_ns));
        t->end_ns = max64(t->end_ns, op->end_ns);
    }

    trace_notice(t, NOTICE_CLOCK_CORRECTED,
                 "the trace's GPU clock is off by up to %s against the host's, which was corrected",
                 duration(largest_ns).text);
}

static void align_clocks(struct trace *t, const uint32_t *wait_of)
{
    uint32_t first = trace_ops_without_call(t);
    if (first == t->ops.count || fits(t, wait_of, (struct correction){0}))
        return;

    int64_t offset_ns = anchor_among(t, wait_of, first, t->ops.count).shift_ns;
    const struct correction tries[] = {{.offset_ns = (double)offset_ns}, drift_of(t, wait_of)};

    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        if (fits(t, wait_of, tries[i])) {
            correct(t, tries[i]);
            return;
        }
    }

    trace_incomplete(
        t, NOTICE_PLAIN,
        "the trace's GPU clock contradicts the host's: work starts before its launch or "
        "outlasts the wait for it, so waits may be wrong or missing");
}

void mend_gpu_times(struct trace *t)
{
    drop_impossible_ops(t);
    cut_overlong_ops(t);

    uint32_t *wait_of = find_waits(t);
    align_clocks(t, wait_of);
    free(wait_of);
}
