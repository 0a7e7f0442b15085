/* How threads wait for each other: at the driver's lock, and outside CUDA. */
#include "unit.h"

#include <stdlib.h>

#include "model/chain.h"
#include "model/check.h"
#include "model/modelled.h"
#include "model/replay.h"

#define FREE_END_NS (10 * MS)

/* Calls 0 and 1: thread 0 launches a kernel, and waits for it in a free. */
static struct trace *trace_with_free(void)
{
    struct trace *t = made_up_trace();

    ADD_LAUNCH(t, 0, 5 * US, FREE_END_NS);
    ADD_CALL(t, "cudaFree", MS, FREE_END_NS);
    return t;
}

/* A launch of another thread, with times in microseconds from the end of the free. */
static struct trace *trace_with_launch(int64_t start_us, int64_t end_us, int64_t kernel_start_us)
{
    struct trace *t = trace_with_free();

    ADD_CALL(t, "cudaLaunchKernel", FREE_END_NS + start_us * US, FREE_END_NS + end_us * US,
             .op_start_ns = FREE_END_NS + kernel_start_us * US, .op_end_ns = 20 * MS, .thread = 1,
             .stream = 1);
    return t;
}

static bool is_locked_out(int64_t start_us, int64_t end_us, int64_t kernel_start_us)
{
    struct trace *t = trace_with_launch(start_us, end_us, kernel_start_us);
    struct model *m = model_of(t);
    bool has_lock_owner = call_lock_owner(m, 2) == 1;

    free_both(m, t);
    return has_lock_owner;
}

TEST(a_call_is_locked_out_if_it_began_100_us_before_the_free_ended)
{
    assert_true(is_locked_out(-100, 5, 10));
    assert_false(is_locked_out(-99, 5, 10));
}

TEST(a_locked_out_call_ends_within_500_us_of_the_free)
{
    assert_true(is_locked_out(-1000, 499, 10));
    assert_false(is_locked_out(-1000, 500, 10));
}

TEST(its_work_may_seem_to_start_50_us_before_the_free_ended)
{
    assert_true(is_locked_out(-1000, 5, -50));
    assert_false(is_locked_out(-1000, 5, -51));
}

/* Call 2 is locked out. Call 3, of a third thread, is made later and gets in before it. */
static struct trace *trace_with_overtaking(void)
{
    struct trace *t = trace_with_launch(-3000, 5, 10);

    ADD_LAUNCH(t, 8 * MS, 8 * MS + 5 * US, 9 * MS, .thread = 2, .stream = 1);
    return t;
}

TEST(the_trace_keeps_the_recorded_order_and_the_model_knows_the_drivers)
{
    struct trace *t = trace_with_overtaking();
    struct model *m = model_of(t);

    assert_int_equal(t->calls.at[2].start_ns, 7 * MS);
    assert_int_equal(call_start_ns(m, 2), FREE_END_NS);
    assert_int_equal(call_duration_ns(m, 2), 5 * US);
    assert_int_equal(call_locked_out_ns(m, 1), 3 * MS);
    assert_int_equal(call_locked_out_ns(m, 2), 0);

    const uint32_t order[] = {0, 1, 3, 2};
    for (uint32_t nth = 0; nth < COUNT_OF(order); nth++) {
        assert_int_equal(call_in_driver_order(m, nth), order[nth]);
        assert_int_equal(call_driver_position(m, order[nth]), nth);
    }
    free_both(m, t);
}

TEST(a_stream_runs_in_the_drivers_order)
{
    struct trace *t = trace_with_overtaking();
    struct model *m = model_of(t);
    struct chain chain = chain_between(m, 3, 2);

    assert_int_equal(m->broken_orders, 0);
    assert_int_equal(chain.weakest, ORDER_STREAM);
    assert_int_equal(chain_between(m, 2, 3).weakest, ORDER_NONE);

    free(chain.links.at);
    free_both(m, t);
}

static int64_t replayed_launch_start_ns(enum replay_edit edit_of_free)
{
    struct trace *t = trace_with_launch(-3000, 5, 10);
    struct model *m = model_of(t);
    struct scenario scenario = {.fix_of = (uint32_t[]){NONE, 0, NONE},
                                .edits = (uint8_t[]){edit_of_free}};
    struct timeline timeline;

    replay(m, &scenario, &timeline);
    int64_t start_ns = timeline.call_start_ns[2];

    timeline_free(&timeline);
    free_both(m, t);
    return start_ns;
}

TEST(a_replay_without_the_free_lets_the_other_thread_in_at_once)
{
    assert_int_equal(replayed_launch_start_ns(EDIT_NONE), FREE_END_NS);
    assert_int_equal(replayed_launch_start_ns(EDIT_REMOVE), 7 * MS);
}

TEST(a_trace_without_lockouts_has_no_tables_for_them)
{
    struct trace *t = trace_with_launch(-3000, -2995, -2990);
    struct model *m = model_of(t);

    assert_memory_equal(&m->lockouts, &(struct lockouts){0}, sizeof m->lockouts);
    free_both(m, t);
}

static struct model_check check_of(struct trace *t)
{
    struct model *m = model_of(t);
    struct model_check check = model_check(m);

    free_both(m, t);
    return check;
}

TEST(the_check_counts_a_call_of_1_ms_as_blocked)
{
    assert_int_equal(check_of(trace_with_launch(-995, 5, 10)).blocked, 2);
    assert_int_equal(check_of(trace_with_launch(-994, 5, 10)).blocked, 1);
}

/* Neither launch takes 1 ms. The second is predicted to, and so one of three calls is missed. */
TEST(the_check_expects_a_locked_out_thread_to_need_150_us_to_wake)
{
    assert_int_equal(check_of(trace_with_launch(-849, 5, 10)).predicted, 3);
    assert_int_equal(check_of(trace_with_launch(-850, 5, 10)).predicted, 2);
}

static bool last_call_has_handover(struct trace *t)
{
    struct model *m = model_of(t);
    bool has_handover = call_wait(m, t->calls.count - 1)->handovers;

    free_both(m, t);
    return has_handover;
}

/* Two threads overlap, so they do not take turns. Then one ends, and the other goes on. */
static bool joins(int64_t delay_ns)
{
    struct trace *t = made_up_trace();

    ADD_CALL(t, "cudaMalloc", 0, 20 * US);
    ADD_CALL(t, "cudaMalloc", 10 * US, MS, .thread = 1);
    ADD_CALL(t, "cudaMalloc", MS + delay_ns, 9 * MS);
    return last_call_has_handover(t);
}

TEST(a_call_within_2_ms_of_another_threads_last_has_joined_it)
{
    assert_true(joins(2 * MS - 1));
    assert_false(joins(2 * MS));
}

/* Two threads alternate, and only their first calls overlap. */
static bool take_turns(int calls_each)
{
    struct trace *t = made_up_trace();

    for (int i = 0; i < 2 * calls_each; i++)
        ADD_CALL(t, "cudaMalloc", i * 10 * US, i * 10 * US + US, .thread = i % 2);
    t->calls.at[0].end_ns = 15 * US;

    struct model *m = model_of(t);
    bool none_is_free = m->free_threads == 0;

    free_both(m, t);
    return none_is_free;
}

TEST(threads_take_turns_despite_one_overlap_in_1000_calls)
{
    assert_true(take_turns(1000));
    assert_false(take_turns(999));
}

static bool last_thread_is_spawned(int threads)
{
    struct trace *t = made_up_trace();

    for (int i = 0; i < threads; i++)
        ADD_CALL(t, "cudaMalloc", i * 10 * US, i * 10 * US + US, .thread = i);
    return last_call_has_handover(t);
}

TEST(the_first_256_threads_get_handovers)
{
    assert_true(last_thread_is_spawned(256));
    assert_false(last_thread_is_spawned(257));
}

/* So many other threads have begun a long call since the spawning thread's call ended. */
static bool finds_spawner(int calls_between)
{
    struct trace *t = made_up_trace();

    trace_thread(t, 1);
    ADD_CALL(t, "cudaMalloc", 0, US);
    for (int i = 0; i < calls_between; i++)
        ADD_CALL(t, "cudaMalloc", (2 + i) * US, 9 * MS, .thread = 2 + i);

    ADD_CALL(t, "cudaMalloc", MS, 2 * MS, .thread = 1);
    return last_call_has_handover(t);
}

TEST(a_spawning_call_is_sought_255_calls_back)
{
    assert_true(finds_spawner(254));
    assert_false(finds_spawner(255));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_locked_out_if_it_began_100_us_before_the_free_ended),
        cmocka_unit_test(a_locked_out_call_ends_within_500_us_of_the_free),
        cmocka_unit_test(its_work_may_seem_to_start_50_us_before_the_free_ended),
        cmocka_unit_test(the_trace_keeps_the_recorded_order_and_the_model_knows_the_drivers),
        cmocka_unit_test(a_stream_runs_in_the_drivers_order),
        cmocka_unit_test(a_replay_without_the_free_lets_the_other_thread_in_at_once),
        cmocka_unit_test(a_trace_without_lockouts_has_no_tables_for_them),
        cmocka_unit_test(the_check_counts_a_call_of_1_ms_as_blocked),
        cmocka_unit_test(the_check_expects_a_locked_out_thread_to_need_150_us_to_wake),
        cmocka_unit_test(a_call_within_2_ms_of_another_threads_last_has_joined_it),
        cmocka_unit_test(threads_take_turns_despite_one_overlap_in_1000_calls),
        cmocka_unit_test(the_first_256_threads_get_handovers),
        cmocka_unit_test(a_spawning_call_is_sought_255_calls_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
