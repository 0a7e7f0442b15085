/* The edges, delays and costs that the model takes from recorded times, on either side of each
 * threshold. */
#include "unit.h"

#include "model/costs.h"
#include "model/modelled.h"

static bool breaks_an_order(struct trace *t)
{
    struct model *m = model_of(t);
    bool is_broken = m->broken_orders;

    free_both(m, t);
    return is_broken;
}

static bool wait_returns_too_early(int64_t duration_us, int64_t early_us)
{
    struct trace *t = made_up_trace();
    int64_t end_ns = MS + duration_us * US;

    ADD_LAUNCH(t, 0, 5 * US, end_ns + early_us * US);
    ADD_CALL(t, "cudaStreamSynchronize", MS, end_ns);
    return breaks_an_order(t);
}

TEST(the_clocks_may_differ_by_20_us_and_2_percent_of_a_wait)
{
    assert_false(wait_returns_too_early(10, 20));
    assert_true(wait_returns_too_early(10, 21));

    assert_false(wait_returns_too_early(10000, 220));
    assert_true(wait_returns_too_early(10000, 221));
}

static bool kernel_starts_too_early(int64_t early_ns)
{
    struct trace *t = made_up_trace();

    ADD_LAUNCH(t, 0, 5 * US, MS);
    ADD_LAUNCH(t, 10 * US, MS - early_ns, 2 * MS);
    return breaks_an_order(t);
}

TEST(kernels_of_one_stream_may_seem_to_overlap_by_2_us)
{
    assert_false(kernel_starts_too_early(2 * US));
    assert_true(kernel_starts_too_early(2 * US + 1));
}

/* The node that a wait follows, if it returned after kernel 0 and before so many later ones. */
static uint32_t awaited_despite(int later_kernels)
{
    struct trace *t = made_up_trace();

    for (int i = 0; i <= later_kernels; i++)
        ADD_LAUNCH(t, i * US, (10 + i) * MS, (11 + i) * MS);
    ADD_CALL(t, "cudaStreamSynchronize", 10 * MS, 11 * MS);

    struct model *m = model_of(t);
    uint32_t awaited;
    model_ready_ns(m, &m->graph, NULL, m->nodes.count - 1, &awaited);

    free_both(m, t);
    return awaited;
}

TEST(a_contradicted_edge_moves_back_by_up_to_2048_nodes)
{
    assert_int_equal(awaited_despite(2048), 0);
    assert_int_equal(awaited_despite(2049), NONE);
}

TEST(delays_that_the_recording_hides_are_the_usual_ones)
{
    struct trace *t = made_up_trace();

    ADD_LAUNCH(t, 0, 30 * US, MS);
    ADD_LAUNCH(t, 10 * US, MS + 3 * US, 2 * MS);
    ADD_CALL(t, "cudaStreamSynchronize", 3 * MS, 3 * MS + 20 * US);
    struct model *m = model_of(t);

    const struct node *on_idle_gpu = &m->nodes.at[0];
    assert_int_equal(node_latency_ns(on_idle_gpu), 30 * US);
    assert_int_equal(node_gap_ns(on_idle_gpu), 1 * US);

    const struct node *queued = &m->nodes.at[1];
    assert_int_equal(node_latency_ns(queued), 5 * US);
    assert_int_equal(node_gap_ns(queued), 3 * US);

    assert_int_equal(call_wait(m, 2)->tail_ns, 5 * US);
    free_both(m, t);
}

/* The kernel ahead ends during a slow launch. */
static bool was_queued(int64_t gap_ns)
{
    struct trace *t = made_up_trace();

    ADD_LAUNCH(t, 0, 5 * US, MS);
    ADD_CALL(t, "cudaLaunchKernel", 900 * US, MS + 10 * US, .op_start_ns = MS + gap_ns,
             .op_end_ns = 2 * MS);

    struct model *m = model_of(t);
    bool is_queued = m->nodes.at[1].flags & NODE_QUEUED;

    free_both(m, t);
    return is_queued;
}

TEST(work_of_a_slow_launch_was_queued_if_its_gap_is_at_most_2_us)
{
    assert_true(was_queued(2 * US));
    assert_false(was_queued(2 * US + 1));
}

static int64_t unexplained_us(int64_t delay_us)
{
    struct trace *t = made_up_trace();

    ADD_LAUNCH(t, 0, (1 + delay_us) * US, MS);

    struct model *m = model_of(t);
    int64_t us = m->unexplained_ns / US;

    free_both(m, t);
    return us;
}

TEST(a_start_over_100_us_after_the_launch_is_unexplained)
{
    assert_int_equal(unexplained_us(100), 0);
    assert_int_equal(unexplained_us(101), 101);
}

/* The length of a call's work that has no record, between two kernels. */
static int64_t untimed_us(const char *name, int64_t gap_us)
{
    struct trace *t = made_up_trace();

    ADD_LAUNCH(t, 0, 5 * US, MS);
    ADD_CALL(t, name, 10 * US, 11 * US);
    ADD_LAUNCH(t, 20 * US, MS + gap_us * US, 2 * MS);

    struct model *m = model_of(t);
    int64_t us = m->nodes.at[1].work_ns / US;

    free_both(m, t);
    return us;
}

TEST(untimed_work_gets_a_delay_of_over_50_us)
{
    assert_int_equal(untimed_us("cudaLaunchKernel", 50), 0);
    assert_int_equal(untimed_us("cudaLaunchKernel", 51), 51);
}

TEST(a_host_function_gets_a_delay_of_over_10_us)
{
    assert_int_equal(untimed_us("cudaLaunchHostFunc", 10), 0);
    assert_int_equal(untimed_us("cudaLaunchHostFunc", 11), 11);
}

/* Kernel 1 starts late, just after kernel 0 of another stream has ended. So many kernels that were
 * launched later end in between. */
static uint32_t inferred_predecessor(int ends_between)
{
    struct trace *t = made_up_trace();

    t->evidence = SHOWS_START;
    ADD_LAUNCH(t, 0, 5 * US, MS);
    ADD_LAUNCH(t, 10 * US, MS + 20 * US, 2 * MS, .stream = 1);
    for (int i = 0; i < ends_between; i++)
        ADD_LAUNCH(t, (20 + i) * US, MS + i * US, MS + (i + 1) * US, .stream = 2);

    struct model *m = model_of(t);
    uint32_t inferred = map_get(&m->inferred, 1);

    free_both(m, t);
    return inferred;
}

TEST(a_missing_event_is_inferred_from_the_last_8_ends)
{
    assert_int_equal(inferred_predecessor(7), 0);
    assert_int_equal(inferred_predecessor(8), NONE);
}

TEST(an_unknown_device_has_the_limits_of_an_h100)
{
    struct device unknown = {0};
    struct kernel one_warp = {.block = {32, 1, 1}};
    struct kernel many_threads = {.block = {128, 1, 1}};
    struct kernel many_registers = {.block = {128, 1, 1}, .registers = 64};

    assert_int_equal(kernel_blocks_per_sm(&one_warp, &unknown), 32);
    assert_int_equal(kernel_blocks_per_sm(&many_threads, &unknown), 16);
    assert_int_equal(kernel_blocks_per_sm(&many_registers, &unknown), 8);
}

TEST(the_recorders_cost_comes_out_of_the_pause_and_then_out_of_the_call)
{
    struct trace *t = made_up_trace();
    struct scenario scenario = {.without_recorder = true};
    struct call_cost cost;

    t->own_format = true;
    ADD_CALL(t, "cudaMalloc", 0, 4000, .stack = trace_frame(t, (struct frame){.line = 1}));
    struct model *m = model_of(t);

    cost_of_call(m, &scenario, 0, 2000, &cost);
    assert_int_equal(cost.pause_ns, 600);
    assert_int_equal(cost.own_ns, 4000);

    cost_of_call(m, &scenario, 0, 1000, &cost);
    assert_int_equal(cost.pause_ns, 0);
    assert_int_equal(cost.own_ns, 3600);
    free_both(m, t);
}

TEST(a_copy_made_async_starts_within_two_launches_and_takes_2_us_more_than_its_bytes)
{
    struct trace *t = made_up_trace();
    struct scenario async = {.fix_of = (uint32_t[]){0}, .edits = (uint8_t[]){EDIT_ASYNC}};

    ADD_CALL(t, "cudaMemcpy", 0, 9 * MS, .op_start_ns = MS, .op_end_ns = 9 * MS,
             .bytes = (uint64_t)default_profile.upload_bytes_per_ms, .direction = COPY_H2D,
             .memory = MEMORY_PAGEABLE);
    struct model *m = model_of(t);
    const struct node *copy = &m->nodes.at[m->work_of[0]];

    assert_int_equal(latency_of(m, &async, copy), 2 * default_profile.launch_ns);
    assert_int_equal(length_of(m, &async, copy), MS + 2 * US);
    free_both(m, t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clocks_may_differ_by_20_us_and_2_percent_of_a_wait),
        cmocka_unit_test(kernels_of_one_stream_may_seem_to_overlap_by_2_us),
        cmocka_unit_test(a_contradicted_edge_moves_back_by_up_to_2048_nodes),
        cmocka_unit_test(delays_that_the_recording_hides_are_the_usual_ones),
        cmocka_unit_test(work_of_a_slow_launch_was_queued_if_its_gap_is_at_most_2_us),
        cmocka_unit_test(a_start_over_100_us_after_the_launch_is_unexplained),
        cmocka_unit_test(untimed_work_gets_a_delay_of_over_50_us),
        cmocka_unit_test(a_host_function_gets_a_delay_of_over_10_us),
        cmocka_unit_test(a_missing_event_is_inferred_from_the_last_8_ends),
        cmocka_unit_test(an_unknown_device_has_the_limits_of_an_h100),
        cmocka_unit_test(the_recorders_cost_comes_out_of_the_pause_and_then_out_of_the_call),
        cmocka_unit_test(
            a_copy_made_async_starts_within_two_launches_and_takes_2_us_more_than_its_bytes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
