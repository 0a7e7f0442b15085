/* A stretch is a row of samples in which a thread computes, and neither makes a call nor blocks.
 * Each of them takes the nearest stack of its stretch. A short stretch may have none. But a loop
 * comes through it again and again, so it takes that of another short one between the same two
 * places. */
#include "load/wwt/samples.h"

#include <stdlib.h>

#include "base/hash.h"

/* The slowest kernels tick so often. A stack says nothing about a sample that is further away. */
#define LONGEST_TICK_NS (10 * MS)

struct stretch {
    uint32_t first, end; /* samples */
    uint64_t kind;       /* of the stacks before and after it */
};

typedef VEC(struct stretch) stretch_list;

static bool computes(const struct sample *sample)
{
    return sample->state == HOST_RUNNING || sample->state == HOST_PREEMPTED;
}

/* A thread that has no core may only just have been woken, and is then still inside its wait. */
static bool can_lend(const struct sample *sample)
{
    return sample->stack && sample->state == HOST_RUNNING;
}

/* How far one thread has been read. */
struct reader {
    uint32_t next, end; /* samples */
    uint32_t stack_before;
};

/* Reads the samples before something that the thread does at `until_ns`, with `stack`. */
static void read_until(const struct trace *t, struct reader *reader, int64_t until_ns,
                       uint32_t stack, stretch_list *stretches)
{
    uint32_t first = reader->next;

    for (;; reader->next++) {
        uint32_t i = reader->next;
        bool is_last = i == reader->end || t->samples.at[i].start_ns >= until_ns;
        if (!is_last && computes(&t->samples.at[i]))
            continue;

        uint32_t stack_after = is_last ? stack : t->samples.at[i].stack;
        uint64_t kind = hash_word(0, key_pair(reader->stack_before, stack_after));
        if (i > first)
            VEC_PUSH(stretches, (struct stretch){.first = first, .end = i, .kind = kind});

        reader->stack_before = stack_after;
        first = i + 1;
        if (is_last)
            return;
    }
}

static stretch_list find_stretches(const struct trace *t)
{
    stretch_list stretches = {0};
    struct reader *readers = xcalloc(t->threads.count, sizeof *readers);

    for (uint32_t i = 0; i < t->samples.count; i++) {
        struct reader *reader = &readers[t->samples.at[i].thread];

        if (reader->end == 0)
            reader->next = i;
        reader->end = i + 1;
    }

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        read_until(t, &readers[call->thread], call->start_ns, call->stack, &stretches);
    }
    for (uint32_t i = 0; i < t->threads.count; i++)
        read_until(t, &readers[i], INT64_MAX, 0, &stretches);

    free(readers);
    return stretches;
}

/* Fills the samples from `first` to `end`, which lie between two with stacks. Either may be NULL.
 */
static void fill_between(struct sample *first, const struct sample *end,
                         const struct sample *before, const struct sample *after)
{
    for (struct sample *sample = first; sample != end; sample++) {
        int64_t since_ns = before ? sample->start_ns - before->start_ns : INT64_MAX;
        int64_t until_ns = after ? after->start_ns - sample->start_ns : INT64_MAX;
        const struct sample *nearest = since_ns <= until_ns ? before : after;

        /* One that had no core has not moved on, however long ago its neighbour was. */
        bool is_near = min64(since_ns, until_ns) <= LONGEST_TICK_NS;
        if (!sample->stack && nearest && (is_near || sample->state == HOST_PREEMPTED))
            sample->stack = nearest->stack;
    }
}

static void fill_within(struct trace *t, struct stretch stretch)
{
    struct sample *first = t->samples.at + stretch.first;
    const struct sample *end = t->samples.at + stretch.end;
    const struct sample *before = NULL;

    for (struct sample *sample = first; sample != end; sample++) {
        if (!can_lend(sample))
            continue;

        fill_between(first, sample, before, sample);
        before = sample;
        first = sample + 1;
    }
    fill_between(first, end, before, NULL);
}

/* `stack_of_kind` holds the latest stack of each kind of short stretch. */
static void lend_or_borrow(struct trace *t, struct stretch stretch, struct map *stack_of_kind)
{
    struct sample *samples = t->samples.at;
    if (samples[stretch.end - 1].start_ns - samples[stretch.first].start_ns > LONGEST_TICK_NS)
        return;

    const struct sample *middle = &samples[stretch.first + (stretch.end - stretch.first) / 2];
    if (can_lend(middle))
        map_set(stack_of_kind, stretch.kind, middle->stack);

    for (uint32_t i = stretch.first; i < stretch.end; i++) {
        if (!samples[i].stack)
            samples[i].stack = map_get_or(stack_of_kind, stretch.kind, 0);
    }
}

void spread_sampled_stacks(struct trace *t, struct map *stack_of_kind)
{
    if (t->samples.count == 0)
        return;

    stretch_list stretches = find_stretches(t);

    for (uint32_t i = 0; i < stretches.count; i++) {
        fill_within(t, stretches.at[i]);
        lend_or_borrow(t, stretches.at[i], stack_of_kind);
    }

    /* The first of a kind had nothing to borrow on the way forwards. */
    for (uint32_t i = stretches.count; i-- > 0;)
        lend_or_borrow(t, stretches.at[i], stack_of_kind);

    free(stretches.at);
}
