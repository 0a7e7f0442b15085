/* Properties of the model, on seeded random programs.
 *
 * A program is first run by a reference written here, from CUDA's documented rules and sharing no
 * code with the model. It notes every pair that must be in order, without any of the model's
 * economies. The model gets only the resulting trace. */
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "model/chain.h"
#include "model/replay.h"

enum { SEEDS = 300, CALLS = 90, STREAMS = 5, EVENTS = 3, SMS = 4, LAUNCH_NS = 4000 };
static const enum stream_kind kinds[STREAMS] = {STREAM_LEGACY, STREAM_BLOCKING, STREAM_BLOCKING,
                                                STREAM_PER_THREAD, STREAM_NON_BLOCKING};

struct program {
    struct trace *t;
    uint64_t random;
    int64_t now_ns;
    uint32_t count;
    int stream[CALLS];           /* of a call's work, or -1 */
    int64_t end_ns[CALLS];       /* of that work */
    int64_t length_ns[CALLS];    /* 0 for events */
    bool after[CALLS][CALLS];    /* [later][earlier], by the GPU's rules alone */
    bool waited[CALLS];          /* the host has */
    bool is_known[CALLS][CALLS]; /* as `after`, host waits included */
    int event_at[EVENTS];
    uint32_t fix_of[CALLS];
};

static uint32_t below(struct program *p, uint32_t limit)
{
    p->random = hash_word(p->random, 1);
    return (uint32_t)(p->random % limit);
}

static bool orders(int a, int b)
{
    return a == b || ((kinds[a] == STREAM_LEGACY || kinds[b] == STREAM_LEGACY) &&
                      kinds[a] != STREAM_NON_BLOCKING && kinds[b] != STREAM_NON_BLOCKING);
}

static void follow(struct program *p, uint32_t call, uint32_t earlier)
{
    p->after[call][earlier] = p->is_known[call][earlier] = true;
    for (uint32_t i = 0; i < earlier; i++) {
        p->after[call][i] |= p->after[earlier][i];
        p->is_known[call][i] |= p->is_known[earlier][i];
    }
}

static int64_t ready_ns(const struct program *p, uint32_t call)
{
    int64_t ns = p->now_ns;
    for (uint32_t i = 0; i < call; i++)
        ns = p->after[call][i] ? max64(ns, p->end_ns[i]) : ns;
    return ns;
}

static struct call *add_call(struct program *p, const char *name, int stream)
{
    struct call call = new_call();
    call.start_ns = p->now_ns;
    call.end_ns = p->now_ns += LAUNCH_NS;
    call.correlation = ++p->count;
    call.name = trace_call_name(p->t, name);
    call.stream = stream < 0 ? NONE : (uint32_t)stream;
    p->stream[p->count - 1] = -1;
    p->fix_of[p->count - 1] = NONE;
    uint32_t index = VEC_PUSH(&p->t->calls, call);
    return &p->t->calls.at[index];
}

static struct call *add_event_call(struct program *p, const char *name, int stream, int event)
{
    struct call *call = add_call(p, name, stream);
    trace_set_operands(p->t, call, (struct operands){.object = (uint64_t)event + 1});
    return call;
}

static void enqueue(struct program *p, int stream, int64_t length_ns, uint32_t blocks)
{
    uint32_t call = p->count - 1;
    for (uint32_t i = 0; i < call; i++) {
        if (p->stream[i] >= 0 && orders(p->stream[i], stream))
            follow(p, call, i);
        p->is_known[call][i] |= p->waited[i];
    }
    int64_t start_ns = ready_ns(p, call);
    p->stream[call] = stream;
    p->length_ns[call] = length_ns;
    p->end_ns[call] = start_ns + length_ns;
    struct kernel kernel = {
        .name = trace_name(p->t, "k"), .grid = {blocks, 1, 1}, .block = {32, 1, 1}};
    if (length_ns)
        VEC_PUSH(&p->t->ops, (struct op){start_ns, start_ns + length_ns, 0, call + 1, NONE,
                                         trace_kernel(p->t, &kernel), .kind = OP_KERNEL});
}

/* `stream` is -1 for all; `event` is a call, or -1. */
static void wait_for(struct program *p, struct call *call, int stream, int event)
{
    uint32_t index = p->count - 1;
    for (uint32_t i = 0; i < index; i++) {
        bool in_stream = stream < 0 || p->stream[i] == stream ||
                         (stream == 0 && p->stream[i] >= 0 && orders(p->stream[i], 0));
        if (p->stream[i] >= 0 && (event >= 0 ? (int)i == event : in_stream))
            follow(p, index, i);
    }
    for (uint32_t i = 0; i < index; i++)
        p->waited[i] |= p->after[index][i];
    call->end_ns = p->now_ns = ready_ns(p, index) + LAUNCH_NS;
    p->fix_of[index] = 0;
}

static void add_random_call(struct program *p)
{
    int stream = (int)below(p, STREAMS), event = (int)below(p, EVENTS),
        recorded = p->event_at[event];
    uint32_t what = below(p, 16);
    p->now_ns += 1000 * below(p, 300);
    if (what == 0) {
        wait_for(p, add_call(p, below(p, 2) ? "cudaFree" : "cudaDeviceSynchronize", -1), -1, -1);
    } else if (what == 1) {
        wait_for(p, add_call(p, "cudaStreamSynchronize", stream), stream, -1);
    } else if (what == 2 && recorded >= 0) {
        wait_for(p, add_event_call(p, "cudaEventSynchronize", -1, event), -1, recorded);
    } else if (what < 5) {
        add_event_call(p, "cudaEventRecord", stream, event);
        p->event_at[event] = (int)p->count - 1;
        enqueue(p, stream, 0, 0);
    } else if (what < 7 && recorded >= 0) {
        add_event_call(p, "cudaStreamWaitEvent", stream, event);
        follow(p, p->count - 1, (uint32_t)recorded);
        enqueue(p, stream, 0, 0);
    } else {
        add_call(p, "cudaLaunchKernel", stream);
        enqueue(p, stream, 1000 * (1 + below(p, 900)), 1);
    }
}

static struct program *new_program(uint64_t seed)
{
    struct program *p = xcalloc(1, sizeof *p);
    p->t = trace_new("random");
    p->t->evidence = SHOWS_ARGUMENTS;
    p->random = seed;
    memset(p->event_at, -1, sizeof p->event_at);
    trace_thread(p->t, 1);
    for (uint32_t i = 0; i < STREAMS; i++) {
        uint32_t stream = trace_stream(p->t, trace_context(p->t, 0, 0), i);
        p->t->streams.at[stream].kind = kinds[i];
    }
    p->t->devices.at[0].sms = SMS;
    p->t->start_ns = 0;
    return p;
}

static struct model *model_of(struct program *p)
{
    trace_finish(p->t);
    return model_new(p->t, &default_profile);
}

static void free_program(struct program *p, struct model *m)
{
    model_free(m);
    trace_close(p->t);
    free(p);
}

static void for_each_program(void (*check)(struct program *p, const struct model *m))
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct program *p = new_program(seed);
        while (p->count < CALLS)
            add_random_call(p);
        struct model *m = model_of(p);
        check(p, m);
        free_program(p, m);
    }
}

static const uint8_t no_waits[] = {EDIT_REMOVE};

static struct scenario random_scenario(struct program *p)
{
    return (struct scenario){
        below(p, 2) ? p->fix_of : NULL,     no_waits,
        .blocking_launches = !below(p, 4),  .queue_depth = below(p, 2) * (1 + below(p, 4)),
        .batch = below(p, 2) * below(p, 9), .gpu_speed = 1 + below(p, 3),
        .host_speed = 1 + below(p, 3)};
}

static void check_unchanged(struct program *p, const struct model *m)
{
    assert_int_equal(m->broken_orders, 0);
    assert_int_equal(replay(m, &(struct scenario){0}, NULL), p->t->end_ns);
}

static void check_order_and_critical_path(struct program *p, const struct model *m)
{
    struct scenario s = random_scenario(p);
    struct timeline timeline;
    int64_t end_ns = replay(m, &s, &timeline), path_ns[CALLS] = {0};
    for (uint32_t later = 0; later < CALLS; later++) {
        uint32_t node = m->work_of[later];
        for (uint32_t earlier = 0; node != NONE && earlier < later; earlier++) {
            if (!p->after[later][earlier])
                continue;
            assert_true(timeline.node_start_ns[node] >= timeline.node_end_ns[m->work_of[earlier]]);
            path_ns[later] = max64(path_ns[later], path_ns[earlier]);
        }
        path_ns[later] += (int64_t)((double)p->length_ns[later] / s.gpu_speed);
        assert_true(end_ns >= path_ns[later]);
        assert_true(timeline.call_end_ns[later] >= timeline.call_start_ns[later]);
        assert_true(node == NONE || timeline.node_start_ns[node] >= timeline.call_start_ns[later]);
    }
    timeline_free(&timeline);
}

static void check_deterministic(struct program *p, const struct model *m)
{
    struct scenario s = random_scenario(p);
    struct timeline first, second;
    assert_int_equal(replay(m, &s, &first), replay(m, &s, &second));
    assert_memory_equal(first.node_end_ns, second.node_end_ns, m->nodes.count * sizeof(int64_t));
    assert_memory_equal(first.call_end_ns, second.call_end_ns, CALLS * sizeof(int64_t));
    timeline_free(&first);
    timeline_free(&second);
}

static void check_monotonic(struct program *p, const struct model *m)
{
    int64_t ns = p->t->end_ns;
    assert_true(replay(m, &(struct scenario){p->fix_of, no_waits, .batch = 0}, NULL) <= ns);
    assert_true(replay(m, &(struct scenario){.per_thread_streams = true}, NULL) <= ns);
    assert_true(replay(m, &(struct scenario){.gpu_speed = 2}, NULL) <= ns);
    assert_true(replay(m, &(struct scenario){.blocking_launches = true}, NULL) >= ns);
    assert_true(replay(m, &(struct scenario){.queue_depth = 1}, NULL) >= ns);
    assert_true(replay(m, &(struct scenario){.batch = 8}, NULL) >= ns);
}

static void check_chains(struct program *p, const struct model *m)
{
    for (int tried = 0; tried < 60; tried++) {
        uint32_t later = 1 + below(p, CALLS - 1), earlier = below(p, later);
        if (p->stream[later] < 0 || p->stream[earlier] < 0)
            continue;
        struct chain chain = chain_between(m, earlier, later);
        assert_int_equal(chain.weakest <= ORDER_LEGACY, p->after[later][earlier]);
        assert_int_equal(chain.weakest != ORDER_NONE, p->is_known[later][earlier]);
        free(chain.links.at);
    }
}

TEST(an_unchanged_replay_is_the_recording)
{
    for_each_program(check_unchanged);
}

TEST(every_order_holds_and_nothing_ends_before_the_critical_path)
{
    for_each_program(check_order_and_critical_path);
}

TEST(a_replay_is_deterministic)
{
    for_each_program(check_deterministic);
}

TEST(fewer_waits_never_cost_time_and_more_never_gain_it)
{
    for_each_program(check_monotonic);
}

TEST(chains_are_found_exactly_where_the_rules_give_an_order)
{
    for_each_program(check_chains);
}

/* Two kernels of 10 ms in streams of their own, with a wait between them that is then removed. */
static int64_t freed_pair_ms(uint32_t blocks)
{
    struct program *p = new_program(0);
    add_call(p, "cudaLaunchKernel", 1);
    enqueue(p, 1, 10 * MS, blocks);
    wait_for(p, add_call(p, "cudaFree", -1), -1, -1);
    add_call(p, "cudaLaunchKernel", 2);
    enqueue(p, 2, 10 * MS, blocks);
    struct model *m = model_of(p);
    int64_t ns = replay(m, &(struct scenario){p->fix_of, no_waits, .batch = 0}, NULL);
    free_program(p, m);
    return ns / MS;
}

TEST(kernels_overlap_as_far_as_the_gpu_has_room)
{
    enum { ROOM = SMS * 32 };
    assert_int_equal(freed_pair_ms(ROOM / 2), 10);
    assert_int_equal(freed_pair_ms(ROOM * 3 / 4), 15);
    assert_int_equal(freed_pair_ms(ROOM), 20);
}

TEST(a_full_queue_holds_the_host_back)
{
    struct program *p = new_program(0);
    for (int i = 0; i < 20; i++) {
        add_call(p, "cudaLaunchKernel", 1);
        enqueue(p, 1, MS, 1);
    }
    struct model *m = model_of(p);
    struct timeline timeline;
    replay(m, &(struct scenario){.queue_depth = 16}, &timeline);
    assert_int_equal(timeline.call_end_ns[15] / MS, 0);
    assert_int_equal(timeline.call_end_ns[19] / MS, 4);
    timeline_free(&timeline);
    free_program(p, m);
}

TEST(a_fixed_queue_does_not_fill_at_the_next_launch)
{
    struct trace *t = trace_new("full");
    struct profile profile = default_profile;
    uint32_t stream = trace_stream(t, trace_context(t, 0, 0), 0), fix_of[] = {NONE, NONE, 0, NONE};
    /* Two fit. The third launch waits for a long kernel; the fourth then finds room. */
    const int64_t launched_ms[] = {0, 1, 2, 103}, ended_ms[] = {100, 101, 102, 104};
    for (uint32_t i = 0; i < COUNT_OF(fix_of); i++) {
        struct call call = new_call();
        call.start_ns = launched_ms[i] * MS;
        call.end_ns = (i == 2 ? 100 * MS : call.start_ns) + LAUNCH_NS;
        call.flags = i == 2 ? CALL_QUEUE_FULL : 0;
        call.correlation = i + 1;
        call.name = trace_call_name(t, "cudaLaunchKernel");
        call.thread = trace_thread(t, 1);
        VEC_PUSH(&t->calls, call);
        VEC_PUSH(&t->ops, (struct op){i ? (ended_ms[i] - 1) * MS : 0, ended_ms[i] * MS, 0, i + 1,
                                      stream, NONE, .kind = OP_KERNEL});
    }
    t->end_ns = 200 * MS;
    trace_finish(t);
    profile.queue_depth = 2;
    struct model *m = model_new(t, &profile);
    struct scenario fixed = {fix_of, (uint8_t[]){EDIT_NO_WAIT}, .batch = 0};
    assert_int_equal(replay(m, &fixed, NULL) / MS, 103);
    model_free(m);
    trace_close(t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unchanged_replay_is_the_recording),
        cmocka_unit_test(every_order_holds_and_nothing_ends_before_the_critical_path),
        cmocka_unit_test(a_replay_is_deterministic),
        cmocka_unit_test(fewer_waits_never_cost_time_and_more_never_gain_it),
        cmocka_unit_test(chains_are_found_exactly_where_the_rules_give_an_order),
        cmocka_unit_test(kernels_overlap_as_far_as_the_gpu_has_room),
        cmocka_unit_test(a_full_queue_holds_the_host_back),
        cmocka_unit_test(a_fixed_queue_does_not_fill_at_the_next_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
