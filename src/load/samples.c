/* Cuts a thread's time into slices, at each start and end of a span, and makes samples of them.
 *
 * Where several sources cover the same time, the one that tells most is used: first a system call,
 * then an operator or a function, then a sampler's instants, and last a range. What lies wholly
 * inside a CUDA call is left out, since the call tells all of it. */
#include "load/samples.h"

#include <stdlib.h>

/* A trace can have tens of millions of spans, and each makes two slices. Beyond this many, slices
 * are sampled at a fixed period, and each stands for those just before it that were passed over. */
enum { MAX_EXACT_SPANS = 250000 };

struct slicer {
    struct trace *t;
    uint16_t thread;
    struct sweep sweep;
    int64_t period_ns; /* 1 if every slice is kept */
    int64_t from_ns;   /* where the slices that were passed over begin, or INT64_MAX */

    const struct sample *seen, *seen_end; /* the reader's samples of this thread, still to come */
    bool hangs_seen_from_spans;

    uint32_t call; /* the thread's first call that may still contain a sample, or NONE */
    const uint32_t *next_call;
};

/* Times must not go backwards from one question to the next. */
static bool is_inside_call(struct slicer *s, int64_t start_ns, int64_t end_ns)
{
    const struct call *calls = s->t->calls.at;

    while (s->call != NONE && calls[s->call].end_ns <= start_ns)
        s->call = s->next_call[s->call];
    if (s->call == NONE)
        return false;
    return calls[s->call].start_ns <= start_ns && end_ns <= calls[s->call].end_ns;
}

/* The same frames as in `stack`, with `base` around them. */
static uint32_t hung_from(struct trace *t, uint32_t stack, uint32_t base)
{
    VEC(uint32_t) frames = {0};

    for (; stack; stack = t->frames.at[stack].outer)
        VEC_PUSH(&frames, stack);

    while (frames.count) {
        struct frame frame = t->frames.at[frames.at[--frames.count]];
        frame.outer = base;
        base = trace_frame(t, frame);
    }

    free(frames.at);
    return base;
}

/* A call with a native chain has no spans in its stack, and any other call has only spans. A sample
 * follows suit, so that the two share their outer frames. */
static void add_seen(struct slicer *s, struct sample sample)
{
    bool is_chain = s->t->frames.at[sample.stack].kind == FRAME_NATIVE;

    if (s->sweep.open.count && (s->hangs_seen_from_spans || !is_chain))
        sample.stack = hung_from(s->t, sample.stack, sweep_stack(&s->sweep, s->t));
    sample.flags |= sweep_flags(&s->sweep);
    VEC_PUSH(&s->t->samples, sample);
}

static bool is_instant(const struct sample *sample)
{
    return sample->start_ns == sample->end_ns;
}

/* Takes the instants before `end_ns`, up to the next system call. Returns whether it kept any. */
static bool take_instants(struct slicer *s, int64_t end_ns)
{
    const struct span_label *label = sweep_innermost(&s->sweep);
    bool tell_more = !label || ((label->frame.flags & FRAME_IS_RANGE) && !label->flags);
    bool kept_any = false;

    for (; s->seen < s->seen_end && is_instant(s->seen) && s->seen->start_ns < end_ns; s->seen++) {
        if (tell_more && !is_inside_call(s, s->seen->start_ns, s->seen->end_ns)) {
            add_seen(s, *s->seen);
            kept_any = true;
        }
    }
    return kept_any;
}

/* Adds the time of the innermost open span. `is_last` means that nothing follows at once that could
 * stand for it. */
static void add_slice(struct slicer *s, int64_t start_ns, int64_t end_ns, bool is_last)
{
    if (end_ns <= start_ns)
        return;

    s->from_ns = min64(s->from_ns, start_ns);
    if (!is_last && start_ns / s->period_ns == end_ns / s->period_ns)
        return;

    struct sample sample = {
        .start_ns = s->from_ns,
        .end_ns = end_ns,
        .thread = s->thread,
        .state = (uint8_t)sweep_innermost(&s->sweep)->state,
        .flags = sweep_flags(&s->sweep),
    };
    s->from_ns = INT64_MAX;

    if (!is_inside_call(s, sample.start_ns, sample.end_ns)) {
        sample.stack = sweep_stack(&s->sweep, s->t);
        VEC_PUSH(&s->t->samples, sample);
    }
}

/* Takes the next of the reader's samples, which is a system call, and returns its end. */
static int64_t take_system_call(struct slicer *s)
{
    struct sample sample = *s->seen;

    if (!is_inside_call(s, sample.start_ns, sample.end_ns))
        add_seen(s, sample);

    while (s->seen < s->seen_end && s->seen->start_ns < sample.end_ns)
        s->seen++;
    return sample.end_ns;
}

static void slice_thread(struct slicer *s)
{
    for (int64_t now_ns = INT64_MIN; now_ns != INT64_MAX;) {
        sweep_advance(&s->sweep, now_ns);

        int64_t end_ns = sweep_next_change(&s->sweep);
        bool has_instants = take_instants(s, end_ns);
        bool meets_system_call = s->seen < s->seen_end && s->seen->start_ns < end_ns;
        if (meets_system_call)
            end_ns = s->seen->start_ns;

        if (s->sweep.open.count && !has_instants)
            add_slice(s, now_ns, end_ns, meets_system_call || s->sweep.open.count == 1);
        else
            s->from_ns = INT64_MAX;

        now_ns = end_ns;
        if (meets_system_call)
            now_ns = take_system_call(s);
    }
}

/* 1, unless the thread has too many spans. Only the time from its first call to its last counts,
 * since a span that was never closed has no end. */
static int64_t period_of(const struct slicer *s)
{
    if (s->sweep.pending_count <= MAX_EXACT_SPANS)
        return 1;

    uint32_t last = s->call;
    while (s->next_call[last] != NONE)
        last = s->next_call[last];

    const struct call *calls = s->t->calls.at;
    uint64_t length_ns = (uint64_t)calls[last].start_ns - (uint64_t)calls[s->call].start_ns;
    return max64(1, (int64_t)(length_ns / MAX_EXACT_SPANS));
}

static int compare_seen(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;

    if (a->thread != b->thread)
        return compare64(a->thread, b->thread);
    return compare64(a->start_ns, b->start_ns);
}

static bool calls_have_chains(const struct trace *t)
{
    for (uint32_t i = 0; i < t->calls.count; i++) {
        uint32_t stack = t->calls.at[i].stack;
        if (stack && t->frames.at[stack].kind == FRAME_NATIVE)
            return true;
    }
    return false;
}

void make_samples(struct trace *t, const struct spans *spans)
{
    uint32_t *first_call = new_indices(t->threads.count);
    uint32_t *next_call = new_indices(t->calls.count);
    for (uint32_t i = t->calls.count; i-- > 0;) {
        next_call[i] = first_call[t->calls.at[i].thread];
        first_call[t->calls.at[i].thread] = i;
    }

    /* The end is marked by a sample of no thread. */
    VEC_PUSH(&t->samples, (struct sample){.thread = UINT16_MAX});
    VEC_SORT(&t->samples, compare_seen);
    struct sample *seen = t->samples.at;
    t->samples = (__typeof__(t->samples)){0};

    struct slicer s = {.t = t, .seen_end = seen, .next_call = next_call};
    s.hangs_seen_from_spans = !calls_have_chains(t);

    for (s.thread = 0; s.thread < t->threads.count; s.thread++) {
        s.seen = s.seen_end;
        while (s.seen_end->thread == s.thread)
            s.seen_end++;

        s.call = first_call[s.thread];
        if (s.call == NONE)
            continue;

        s.sweep = sweep_new(spans, s.thread);
        s.period_ns = period_of(&s);
        s.from_ns = INT64_MAX;
        slice_thread(&s);
        sweep_free(&s.sweep);
    }

    free(seen);
    free(first_call);
    free(next_call);
}

void trim_samples(struct trace *t)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < t->samples.count; i++) {
        struct sample sample = t->samples.at[i];
        if (sample.end_ns == 0 || sample.start_ns >= t->end_ns)
            continue;

        sample.end_ns = min64(sample.end_ns, t->end_ns);
        t->samples.at[kept++] = sample;
    }
    t->samples.count = kept;
}
