/* What the model infers about a trace's calls: polling loops, missing launches and collectives. */
#include "unit.h"

#include "model/complete.h"
#include "trace/made_up.h"

static void finish_and_complete(struct trace *t)
{
    trace_finish(t);
    complete_trace(t);
}

/* Queries of 1 us, of which only the last finds the stream ready. */
static void add_queries(struct trace *t, int count, int64_t pause_ns)
{
    for (int i = 0; i < count; i++) {
        int64_t start_ns = i * (US + pause_ns);

        ADD_CALL(t, "cudaStreamQuery", start_ns, start_ns + US, .result = RESULT_NOT_READY);
    }
    t->calls.at[t->calls.count - 1].result = 0;
}

static bool is_polling_loop(int queries, int64_t pause_ns)
{
    struct trace *t = made_up_trace();

    add_queries(t, queries, pause_ns);
    finish_and_complete(t);

    bool is_loop = t->calls.at[0].flags & CALL_POLLED;
    trace_close(t);
    return is_loop;
}

TEST(a_polling_loop_has_three_queries_at_most_2_ms_apart)
{
    assert_true(is_polling_loop(3, 2 * MS));
    assert_false(is_polling_loop(2, 2 * MS));
    assert_false(is_polling_loop(3, 2 * MS + 1));
}

TEST(a_loop_is_one_call_and_other_calls_keep_their_ops_and_marks)
{
    struct trace *t = made_up_trace();

    add_queries(t, 100, 9 * US);
    ADD_LAUNCH(t, 505 * US, MS, 2 * MS, .thread = 1);
    VEC_PUSH(&t->marks, (struct mark){.start_ns = 15 * US, .kind = MARK_TOOL});
    VEC_PUSH(&t->marks, (struct mark){.start_ns = 505 * US, .thread = 1, .kind = MARK_TOOL});
    finish_and_complete(t);

    assert_int_equal(t->calls.count, 2);
    assert_int_equal(t->calls.at[0].end_ns, 991 * US);
    assert_int_equal(t->calls.at[0].result, 0);
    assert_int_equal(t->calls.at[0].flags, CALL_POLLED);

    assert_int_equal(t->ops.at[0].call, 1);
    assert_int_equal(t->marks.at[0].call, 0);
    assert_int_equal(t->marks.at[1].call, 1);
    trace_close(t);
}

TEST(a_loop_over_several_streams_goes_on_after_one_is_ready)
{
    struct trace *t = made_up_trace();

    ADD_CALL(t, "cudaStreamQuery", 0, US, .result = RESULT_NOT_READY);
    ADD_CALL(t, "cudaStreamQuery", US, 2 * US, .stream = 1);
    ADD_CALL(t, "cudaStreamQuery", 2 * US, 3 * US);
    finish_and_complete(t);

    assert_int_equal(t->calls.count, 1);
    assert_int_equal(t->calls.at[0].flags, CALL_POLLED | CALL_POLLED_MANY);
    trace_close(t);
}

/* How many of two kernels without launches were launched before a trace that starts mid-run. */
static int launched_before_trace(int64_t first_start_ns, int64_t gap_ns)
{
    struct trace *t = made_up_trace();

    t->evidence = 0;
    add_lone_kernel(t, first_start_ns, 30 * MS);
    add_lone_kernel(t, 30 * MS + gap_ns, 40 * MS);
    finish_and_complete(t);

    int count = 0;
    assert_int_equal(t->calls.count, 2);
    for (uint32_t i = 0; i < t->calls.count; i++)
        if (t->calls.at[i].start_ns == 0)
            count++;

    trace_close(t);
    return count;
}

TEST(work_was_queued_before_the_trace_if_it_starts_within_20_ms_and_has_no_gap)
{
    assert_int_equal(launched_before_trace(20 * MS - 1, 100 * US - 1), 2);
    assert_int_equal(launched_before_trace(20 * MS - 1, 100 * US), 1);
    assert_int_equal(launched_before_trace(20 * MS, 0), 0);
}

TEST(a_stand_in_comes_before_the_next_launch_into_its_stream)
{
    struct trace *t = made_up_trace();

    ADD_LAUNCH(t, MS, 2 * MS, 9 * MS, .stream = 1);
    ADD_LAUNCH(t, 3 * MS, 6 * MS, 7 * MS);
    add_lone_kernel(t, 5 * MS, 6 * MS);
    finish_and_complete(t);

    const struct call *stand_in = &t->calls.at[1];
    assert_int_equal(stand_in->flags, CALL_UNSEEN);
    assert_int_equal(stand_in->start_ns, 3 * MS);
    assert_int_equal(stand_in->stream, 0);
    assert_int_equal(t->ops.at[stand_in->first_op].start_ns, 5 * MS);
    trace_close(t);
}

static bool means_other_ranks(const char *kernel_name)
{
    struct trace *t = made_up_trace();

    trace_kernel(t, &(struct kernel){.name = trace_name(t, kernel_name)});
    trace_finish(t);
    assert_false(t->waits_for_ranks);
    complete_trace(t);

    bool waits_for_ranks = t->waits_for_ranks;
    trace_close(t);
    return waits_for_ranks;
}

TEST(a_collective_means_that_there_are_other_ranks)
{
    assert_true(means_other_ranks("ncclDevKernel_AllReduce_Sum_f32_RING_LL"));
    assert_false(means_other_ranks("reduce_kernel"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_polling_loop_has_three_queries_at_most_2_ms_apart),
        cmocka_unit_test(a_loop_is_one_call_and_other_calls_keep_their_ops_and_marks),
        cmocka_unit_test(a_loop_over_several_streams_goes_on_after_one_is_ready),
        cmocka_unit_test(work_was_queued_before_the_trace_if_it_starts_within_20_ms_and_has_no_gap),
        cmocka_unit_test(a_stand_in_comes_before_the_next_launch_into_its_stream),
        cmocka_unit_test(a_collective_means_that_there_are_other_ranks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
