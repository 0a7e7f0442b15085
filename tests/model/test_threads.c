/* How threads wait for each other: at the driver's lock, and outside CUDA. */
#include "unit.h"

#include "model/check.h"
#include "model/modelled.h"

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
        cmocka_unit_test(the_check_counts_a_call_of_1_ms_as_blocked),
        cmocka_unit_test(the_check_expects_a_locked_out_thread_to_need_150_us_to_wake),
        cmocka_unit_test(a_call_within_2_ms_of_another_threads_last_has_joined_it),
        cmocka_unit_test(threads_take_turns_despite_one_overlap_in_1000_calls),
        cmocka_unit_test(the_first_256_threads_get_handovers),
        cmocka_unit_test(a_spawning_call_is_sought_255_calls_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
