/* What trace_finish() makes of events, and what it leaves as it was observed. */
#include "unit.h"

#include "trace/made_up.h"

TEST(events_are_sorted_and_start_at_zero)
{
    struct trace *t = made_up_trace();

    t->start_ns = 7 * SECOND;
    ADD_LAUNCH(t, 5 * SECOND + MS, 5 * SECOND + 2 * MS, 6 * SECOND);
    ADD_CALL(t, "cudaMalloc", 5 * SECOND, 5 * SECOND + US);
    trace_finish(t);

    assert_int_equal(t->calls.at[0].start_ns, 0);
    assert_int_equal(t->calls.at[1].start_ns, MS);
    assert_int_equal(t->end_ns, SECOND);

    assert_int_equal(call_ops(t, 0), 0);
    assert_int_equal(call_ops(t, 1), 1);
    assert_int_equal(t->ops.at[0].call, 1);
    trace_close(t);
}

static int64_t finished_end_ns(int64_t end_ns)
{
    struct trace *t = made_up_trace();

    ADD_CALL(t, "cudaDeviceSynchronize", 0, end_ns);
    trace_finish(t);

    int64_t finished_ns = t->calls.at[0].end_ns;
    trace_close(t);
    return finished_ns;
}

TEST(times_are_cut_off_after_13_days)
{
    const int64_t day_ns = SECOND * 24 * 60 * 60;

    assert_int_equal(finished_end_ns(13 * day_ns), 13 * day_ns);
    assert_int_equal(finished_end_ns(14 * day_ns) / day_ns, 13);
    assert_int_equal(finished_end_ns(INT64_MAX) / day_ns, 13);
}

TEST(a_nested_call_is_part_of_the_outer_one)
{
    struct trace *t = made_up_trace();

    ADD_CALL(t, "cudaLaunchKernel", 0, MS);
    ADD_CALL(t, "cuModuleLoadData", 10 * US, 900 * US);
    ADD_CALL(t, "cuLaunchKernel", 910 * US, 920 * US, .op_start_ns = MS, .op_end_ns = 2 * MS);
    ADD_CALL(t, "cudaMalloc", 20 * US, 30 * US, .thread = 1);
    trace_finish(t);

    assert_int_equal(t->calls.count, 2);
    assert_int_equal(call_ops(t, 0), 1);
    assert_int_equal(t->calls.at[0].flags, CALL_LOADED);
    trace_close(t);
}

TEST(calls_of_one_thread_do_not_overlap)
{
    struct trace *t = made_up_trace();

    ADD_CALL(t, "cudaMalloc", 0, 12 * US);
    ADD_CALL(t, "cudaMalloc", 10 * US, 20 * US);
    trace_finish(t);

    assert_int_equal(t->calls.at[0].end_ns, 10 * US);
    trace_close(t);
}

TEST(a_mark_finds_its_call_by_correlation_or_else_by_time)
{
    struct trace *t = made_up_trace();

    ADD_CALL(t, "cudaLaunchKernel", 0, MS);
    ADD_CALL(t, "cudaLaunchKernel", 2 * MS, 3 * MS);
    VEC_PUSH(&t->marks, (struct mark){.correlation = 2, .kind = MARK_QUEUE_FULL});
    VEC_PUSH(&t->marks, (struct mark){.start_ns = 500 * US, .kind = MARK_LOADING});
    VEC_PUSH(&t->marks, (struct mark){.start_ns = 1500 * US, .kind = MARK_QUEUE_FULL});
    trace_finish(t);

    assert_int_equal(t->calls.at[0].flags, CALL_LOADED);
    assert_int_equal(t->calls.at[1].flags, CALL_QUEUE_FULL);
    assert_int_equal(t->marks.at[2].call, NONE);
    trace_close(t);
}

TEST(of_calls_with_one_correlation_each_gets_its_own_load_and_work)
{
    struct trace *t = made_up_trace();

    ADD_CALL(t, "cuLibraryGetGlobal", 0, MS);
    ADD_CALL(t, "cuMemcpyHtoD_v2", 2 * MS, 3 * MS, .op_start_ns = 2 * MS, .op_end_ns = 3 * MS,
             .direction = COPY_H2D);
    ADD_CALL(t, "cuMemAlloc_v2", 3 * MS, 4 * MS, .thread = 1);
    ADD_CALL(t, "cuEventDestroy_v2", 4 * MS, 5 * MS);
    t->calls.at[1].correlation = t->calls.at[3].correlation = t->ops.at[0].call = 1;
    VEC_PUSH(&t->marks, (struct mark){.start_ns = US, .correlation = 1, .kind = MARK_LOADING});
    trace_finish(t);

    assert_int_equal(t->marks.at[0].call, 0);
    assert_int_equal(t->ops.at[0].call, 1);
    trace_close(t);
}

TEST(correlations_may_lie_far_apart)
{
    struct trace *t = made_up_trace();

    ADD_LAUNCH(t, 0, MS, 2 * MS);
    ADD_LAUNCH(t, 10 * US, 2 * MS, 3 * MS);
    t->calls.at[1].correlation = 4000000000;
    t->ops.at[1].call = 4000000000;
    trace_finish(t);

    assert_int_equal(t->calls.count, 2);
    assert_int_equal(t->ops.at[1].call, 1);
    trace_close(t);
}

TEST(a_call_learns_its_stream_and_size_from_its_op)
{
    struct trace *t = made_up_trace();

    ADD_CALL(t, "cudaMemcpyAsync", 0, US, .op_end_ns = MS, .stream = 2, .direction = COPY_H2D);
    t->calls.at[0].stream = NONE;
    t->ops.at[0].bytes = 4096;
    trace_finish(t);

    assert_int_equal(t->calls.at[0].stream, 2);
    assert_int_equal(call_bytes(t, &t->calls.at[0]), 4096);
    trace_close(t);
}

TEST(an_op_whose_launch_is_missing_has_no_call)
{
    struct trace *t = made_up_trace();

    ADD_LAUNCH(t, 0, MS, 2 * MS);
    add_lone_kernel(t, 2 * MS, 3 * MS);
    trace_finish(t);

    assert_int_equal(t->calls.count, 1);
    assert_int_equal(call_ops(t, 0), 1);
    assert_int_equal(trace_ops_without_call(t), 1);
    assert_int_equal(t->ops.at[0].call, NONE);
    trace_close(t);
}

TEST(repeated_queries_stay_as_recorded)
{
    struct trace *t = made_up_trace();

    for (int64_t ns = 0; ns < 10 * US; ns += US)
        ADD_CALL(t, "cudaStreamQuery", ns, ns + US, .result = RESULT_NOT_READY);
    trace_finish(t);

    assert_int_equal(t->calls.count, 10);
    trace_close(t);
}

TEST(threads_beyond_a_16_bit_index_are_taken_for_one)
{
    struct trace *t = made_up_trace();

    for (int64_t id = 0; id < 65534; id++)
        assert_int_equal(trace_thread(t, id), id);
    assert_int_equal(t->notices.count, 0);

    assert_int_equal(trace_thread(t, 65534), 65533);
    assert_int_equal(trace_thread(t, 65535), 65533);
    assert_int_equal(trace_thread(t, 7), 7);
    assert_int_equal(t->notices.count, 1);
    trace_close(t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_are_sorted_and_start_at_zero),
        cmocka_unit_test(times_are_cut_off_after_13_days),
        cmocka_unit_test(a_nested_call_is_part_of_the_outer_one),
        cmocka_unit_test(calls_of_one_thread_do_not_overlap),
        cmocka_unit_test(a_mark_finds_its_call_by_correlation_or_else_by_time),
        cmocka_unit_test(of_calls_with_one_correlation_each_gets_its_own_load_and_work),
        cmocka_unit_test(correlations_may_lie_far_apart),
        cmocka_unit_test(a_call_learns_its_stream_and_size_from_its_op),
        cmocka_unit_test(an_op_whose_launch_is_missing_has_no_call),
        cmocka_unit_test(repeated_queries_stay_as_recorded),
        cmocka_unit_test(threads_beyond_a_16_bit_index_are_taken_for_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
