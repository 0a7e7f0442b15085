/* The recorder has timed its own work. What timing a launch on the GPU costs besides is measured
 * too, where a loop ran both ways: it is how much longer the host took from one launch to the next.
 * Only a run without counted launches is left with the recorder's estimate of that. */
#include "load/wwt/own_cost.h"

#include <stdlib.h>

/* No recorder is so slow; a record that says so is damaged. */
#define MAX_SHARE_NS (1 * SECOND)

/* With fewer of each kind, the noise of the medians is as large as their difference. */
enum { MIN_STRIDES_OF_PAIR = 3, MIN_COMPARED_STRIDES = 500 };
/* More would make the measurement no better, only slower. */
enum { MAX_STRIDES_OF_PAIR = 4096 };

/* A longer stride holds other code, or another thread's launches, and varies by more than all that
 * timing adds to a step. */
#define MAX_STRIDE_NS (200 * US)

typedef VEC(int64_t) times;

/* A stride is the time from the start of a launch to that of the thread's next one. These are all
 * between the same two stacks and kernels. */
struct pair {
    times timed_ns, counted_ns;
};

struct strides {
    VEC(struct pair) pairs;
    struct map index;
};

struct cost_tally {
    struct own_cost estimate; /* the recorder's */
    struct strides strides;

    uint64_t timed_launches, orders;
    int64_t left_over_ns, long_calls;
};

static bool is_usable(const struct cost_record *cost)
{
    return cost->calls_with_stack > 0 && cost->own_ns >= 0 && cost->own_ns <= MAX_SHARE_NS &&
           cost->cupti_ns >= 0 && cost->cupti_ns <= MAX_SHARE_NS;
}

/* Each record sums a few calls. One in which the thread was preempted, or met a new stack, is far
 * above the rest, so the median counts. 0 if there is none. */
static int64_t cost_of_call_ns(const cost_records *costs)
{
    times each_ns = {0};

    for (uint32_t i = 0; i < costs->count; i++) {
        const struct cost_record *cost = &costs->at[i];

        if (is_usable(cost))
            VEC_PUSH(&each_ns, (cost->own_ns + cost->cupti_ns) / cost->calls_with_stack);
    }
    if (!each_ns.count)
        return 0;

    int64_t typical_ns = median_ns(each_ns.at, each_ns.count);
    free(each_ns.at);
    return typical_ns;
}

static uint64_t statement_of(const struct trace *t, const struct call *call)
{
    return key_pair(call->stack, call_kernel_name(t, call));
}

static void add_stride(struct strides *all, const struct trace *t, const struct call *from,
                       const struct call *to)
{
    uint64_t key = hash_word(hash_word(0, statement_of(t, from)), statement_of(t, to));

    if (map_get(&all->index, key) == NONE)
        map_set(&all->index, key, VEC_PUSH(&all->pairs, (struct pair){0}));

    struct pair *pair = &all->pairs.at[map_get(&all->index, key)];
    times *strides_ns = to->flags & CALL_COUNTED ? &pair->counted_ns : &pair->timed_ns;

    if (strides_ns->count < MAX_STRIDES_OF_PAIR)
        VEC_PUSH(strides_ns, to->start_ns - from->start_ns);
}

/* A stride is left out if it holds another call with a stack, which may wait. */
static void add_strides(struct strides *all, const struct trace *t)
{
    uint32_t *last_launch = new_indices(t->threads.count);

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        uint32_t *last = &last_launch[call->thread];

        if (call_kind(t, call) != API_LAUNCH) {
            if (call->stack)
                *last = NONE;
            continue;
        }

        if (*last != NONE && !((t->calls.at[*last].flags ^ call->flags) & CALL_COUNTED) &&
            is_own_time(&t->slice, call->start_ns))
            add_stride(all, t, &t->calls.at[*last], call);
        *last = i;
    }
    free(last_launch);
}

/* Frees them. Sets what a timed launch takes more than a counted one, unless too few tell. */
static bool compare_strides(struct strides *all, int64_t *timing_ns)
{
    double sum_ns = 0;
    int64_t strides = 0;

    for (uint32_t i = 0; i < all->pairs.count; i++) {
        times *timed = &all->pairs.at[i].timed_ns;
        times *counted = &all->pairs.at[i].counted_ns;
        int64_t weight = min64(timed->count, counted->count);

        if (weight >= MIN_STRIDES_OF_PAIR &&
            median_ns(counted->at, counted->count) <= MAX_STRIDE_NS) {
            int64_t more_ns =
                median_ns(timed->at, timed->count) - median_ns(counted->at, counted->count);

            sum_ns += (double)more_ns * (double)weight;
            strides += weight;
        }
        free(timed->at);
        free(counted->at);
    }
    free(all->pairs.at);
    map_free(&all->index);

    if (strides < MIN_COMPARED_STRIDES)
        return false;

    *timing_ns = max64(0, (int64_t)(sum_ns / (double)strides));
    return true;
}

/* The estimate is a mean, and a quick call such as cudaEventRecord may take less than that with all
 * of its pause. What it cannot hold goes to the calls that could hold twice the mean. */
static void add_calls(struct cost_tally *tally, const struct trace *t)
{
    int64_t *last_end_ns = xcalloc(t->threads.count, sizeof *last_end_ns);
    int64_t mean_ns = tally->estimate.recording_ns;

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        enum api_kind kind = call_kind(t, call);
        int64_t room_ns = max64(0, call->end_ns - last_end_ns[call->thread]);

        last_end_ns[call->thread] = call->end_ns;
        if (call->flags & CALL_COUNTED || !is_own_time(&t->slice, call->start_ns))
            continue;

        tally->timed_launches += kind == API_LAUNCH;
        tally->orders += kind == API_EVENT_RECORD || kind == API_STREAM_WAIT;
        if (call->stack) {
            tally->left_over_ns += max64(0, mean_ns - room_ns);
            tally->long_calls += room_ns >= 2 * mean_ns;
        }
    }
    free(last_end_ns);
}

struct cost_tally *cost_tally_new(const struct recording *r)
{
    struct cost_tally *tally = xcalloc(1, sizeof *tally);

    tally->estimate.recording_ns = cost_of_call_ns(&r->costs);
    tally->estimate.counting_ns = cost_of_call_ns(&r->counted_costs);
    return tally;
}

void cost_tally_add(struct cost_tally *tally, const struct trace *t)
{
    if (tally->estimate.counting_ns)
        add_strides(&tally->strides, t);
    add_calls(tally, t);
}

/* One figure stands for all calls that were not counted. A timed launch's would be too high where
 * more of them only order streams. */
struct own_cost cost_tally_finish(struct cost_tally *tally)
{
    struct own_cost cost = tally->estimate;
    int64_t timing_ns;

    if (compare_strides(&tally->strides, &timing_ns) && tally->orders <= tally->timed_launches)
        cost.recording_ns = cost.counting_ns + timing_ns;
    else if (tally->long_calls)
        cost.recording_ns += min64(cost.recording_ns, tally->left_over_ns / tally->long_calls);

    free(tally);
    return cost;
}

static struct own_cost cost_of_whole(const struct recording *r)
{
    struct cost_tally *tally = cost_tally_new(r);

    cost_tally_add(tally, r->trace);
    return cost_tally_finish(tally);
}

void find_own_cost(const struct recording *r)
{
    struct own_cost cost = r->cost_of_run ? *r->cost_of_run : cost_of_whole(r);

    r->trace->recording_ns = cost.recording_ns;
    r->trace->counting_ns = cost.counting_ns;
}
