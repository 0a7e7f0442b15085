/* Waits that only the timeline shows, on either side of each threshold. */
#include "unit.h"

#include "model/modelled.h"

static enum block_reason reason_of_last_call(struct trace *t, const struct profile *profile)
{
    trace_finish(t);
    struct model *m = model_new(t, profile);
    enum block_reason reason = call_wait(m, t->calls.count - 1)->block_reason;

    free_both(m, t);
    return reason;
}

/* A launch into a queue of depth 100 that returns just after the first pending kernel has ended. */
static bool meets_full_queue(int pending, int64_t duration_us)
{
    struct trace *t = made_up_trace();
    struct profile profile = default_profile;
    int64_t end_ns = 10 * MS + US;

    profile.queue_depth = 100;
    for (int i = 0; i < pending; i++)
        ADD_LAUNCH(t, i * US, i * 10 * MS + MS, (i + 1) * 10 * MS);
    ADD_CALL(t, "cudaLaunchKernel", end_ns - duration_us * US, end_ns);

    return reason_of_last_call(t, &profile) == BLOCK_QUEUE_FULL;
}

TEST(a_queue_is_full_at_99_percent_if_the_launch_takes_over_50_us)
{
    assert_true(meets_full_queue(99, 51));
    assert_false(meets_full_queue(98, 51));
    assert_false(meets_full_queue(99, 50));
}

TEST(a_queue_is_full_at_60_percent_if_the_launch_takes_over_1_ms)
{
    assert_true(meets_full_queue(60, 1001));
    assert_false(meets_full_queue(59, 1001));
    assert_false(meets_full_queue(60, 1000));
}

/* A kernel ends `busy_us` after the call has begun. */
static enum block_reason reason_of(struct made_up_call call, int64_t busy_us, int64_t duration_us)
{
    struct trace *t = made_up_trace();

    ADD_LAUNCH(t, 0, 5 * US, 100 * MS);
    call.start_ns = 100 * MS - busy_us * US;
    call.end_ns = call.start_ns + duration_us * US;
    add_made_up_call(t, call);

    return reason_of_last_call(t, &default_profile);
}

TEST(a_load_waited_if_the_gpu_was_busy_for_500_us_and_half_of_it)
{
    struct made_up_call load = {.name = "cuModuleLoadData"};

    assert_int_equal(reason_of(load, 500, 1000), BLOCK_LOAD);
    assert_int_equal(reason_of(load, 499, 600), BLOCK_NONE);
    assert_int_equal(reason_of(load, 500, 1020), BLOCK_NONE);
}

TEST(a_small_pageable_upload_waited_at_500_us_and_80_percent)
{
    struct made_up_call upload = {
        .name = "cudaMemcpyAsync", .bytes = 16, .direction = COPY_H2D, .memory = MEMORY_PAGEABLE};

    assert_int_equal(reason_of(upload, 500, 625), BLOCK_BY_RULE);
    assert_int_equal(reason_of(upload, 499, 510), BLOCK_NONE);
    assert_int_equal(reason_of(upload, 500, 630), BLOCK_NONE);
}

TEST(any_other_call_waited_at_2_ms_and_95_percent)
{
    struct made_up_call other = {.name = "cudaMalloc"};

    assert_int_equal(reason_of(other, 2000, 2100), BLOCK_UNEXPLAINED);
    assert_int_equal(reason_of(other, 1999, 2010), BLOCK_NONE);
    assert_int_equal(reason_of(other, 2000, 2120), BLOCK_NONE);
}

TEST(the_work_may_seem_to_end_20_us_after_its_wait)
{
    struct made_up_call other = {.name = "cudaMalloc"};

    assert_int_equal(reason_of(other, 3020, 3000), BLOCK_UNEXPLAINED);
    assert_int_equal(reason_of(other, 3021, 3000), BLOCK_NONE);
}

/* So many kernels run inside their launches, and so many more after them. */
static bool launches_block(int64_t kernel_us, int inside, int outside)
{
    struct trace *t = made_up_trace();

    for (int i = 0; i < inside + outside; i++) {
        int64_t start_ns = i * MS;
        int64_t kernel_end_ns = start_ns + (5 + kernel_us) * US;
        int64_t end_ns = i < inside ? kernel_end_ns + US : start_ns + US;

        ADD_CALL(t, "cudaLaunchKernel", start_ns, end_ns, .op_start_ns = start_ns + 5 * US,
                 .op_end_ns = kernel_end_ns);
    }
    return reason_of_last_call(t, &default_profile) == BLOCK_SYNC_LAUNCH;
}

TEST(launches_block_if_three_kernels_over_50_us_and_95_percent_lie_inside_them)
{
    assert_true(launches_block(51, 3, 0));
    assert_false(launches_block(50, 3, 0));
    assert_false(launches_block(51, 2, 0));

    assert_true(launches_block(51, 19, 1));
    assert_false(launches_block(51, 18, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_is_full_at_99_percent_if_the_launch_takes_over_50_us),
        cmocka_unit_test(a_queue_is_full_at_60_percent_if_the_launch_takes_over_1_ms),
        cmocka_unit_test(a_load_waited_if_the_gpu_was_busy_for_500_us_and_half_of_it),
        cmocka_unit_test(a_small_pageable_upload_waited_at_500_us_and_80_percent),
        cmocka_unit_test(any_other_call_waited_at_2_ms_and_95_percent),
        cmocka_unit_test(the_work_may_seem_to_end_20_us_after_its_wait),
        cmocka_unit_test(launches_block_if_three_kernels_over_50_us_and_95_percent_lie_inside_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
