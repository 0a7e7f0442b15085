/* What the recorder does when CUPTI stalls, and how it measures its own cost. The test plays a
 * CUPTI that has one buffer, whose records it completes in place. */
#include "harness.h"
#include "inject/record/activity.h"
#include "inject/record/buffers.h"
#include "inject/record/log.h"
#include "inject/record/own_cost.h"
#include "inject/record/stalls.h"
#include "inject/record/writer.h"
#include "unit.h"

enum { MAX_BUFFERS = 4096 };

static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;

static struct {
    uint8_t *data;
    size_t bytes, records;
} held[MAX_BUFFERS];
static size_t held_count;
static unsigned flushes, forced_flushes;
static uint32_t last_correlation;

static CUptiResult succeed(void)
{
    return CUPTI_SUCCESS;
}

static CUptiResult register_callbacks(CUpti_BuffersCallbackRequestFunc request,
                                      CUpti_BuffersCallbackCompleteFunc complete)
{
    request_buffer = request;
    complete_buffer = complete;
    return CUPTI_SUCCESS;
}

static void finish_kernel(void)
{
    CUpti_ActivityKernel9 *kernels = (CUpti_ActivityKernel9 *)held[0].data;

    kernels[held[0].records++] = (CUpti_ActivityKernel9){
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        .start = 1,
        .end = 2,
        .correlationId = ++last_correlation,
        .name = "work",
    };
}

static void return_buffers(void)
{
    for (size_t i = 0; i < held_count; i++)
        complete_buffer(NULL, 0, held[i].data, held[i].bytes,
                        held[i].records * sizeof(CUpti_ActivityKernel9));
    held_count = 0;
}

/* Like the real one, it hands over a record of the flush itself. */
static CUptiResult flush_all(uint32_t flags)
{
    uint8_t *own;
    size_t bytes, max_records;
    request_buffer(&own, &bytes, &max_records);
    ((CUpti_Activity *)own)->kind = CUPTI_ACTIVITY_KIND_OVERHEAD;
    complete_buffer(NULL, 0, own, bytes, sizeof(CUpti_ActivityKernel9));

    flushes++;
    if (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) {
        forced_flushes++;
        if (held_count)
            finish_kernel();
        return_buffers();
    }
    return CUPTI_SUCCESS;
}

static CUptiResult next_record(uint8_t *data, size_t bytes, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(CUpti_ActivityKernel9) : data;
    if (next >= data + bytes || ((CUpti_Activity *)next)->kind == CUPTI_ACTIVITY_KIND_INVALID)
        return CUPTI_ERROR_INVALID_KIND;

    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

static int start_recorder(void **state)
{
    (void)state;
#define AS_SUCCEEDING(name) cupti.name = (void *)succeed;
    CUPTI_FUNCTIONS(AS_SUCCEEDING)
    cupti.ActivityRegisterCallbacks = register_callbacks;
    cupti.ActivityFlushAll = flush_all;
    cupti.ActivityGetNextRecord = next_record;

    assert_true(start_log());
    assert_int_equal(activity_start(), CUPTI_SUCCESS);
    return 0;
}

static size_t borrow_buffer(void)
{
    size_t max_records;

    held[held_count].records = 0;
    request_buffer(&held[held_count].data, &held[held_count].bytes, &max_records);
    return held[held_count++].bytes;
}

static void start_stall(void)
{
    return_buffers();
    stalls_collect();

    borrow_buffer();
    flushes = forced_flushes = 0;
}

static unsigned flush_and_take(enum record_kind kind)
{
    writer_flush();
    return take_written(kind);
}

static void pass_waits(int count)
{
    for (int i = 0; i < count; i++)
        stalls_after_wait();
}

TEST(work_before_an_endless_kernel_is_recorded_at_once_and_only_once)
{
    start_stall();
    finish_kernel();
    finish_kernel();
    stalls_collect();
    stalls_collect();
    assert_int_equal(flush_and_take(RECORD_KERNEL), 2);

    finish_kernel();
    return_buffers();
    assert_int_equal(flush_and_take(RECORD_KERNEL), 1);
    assert_int_equal(forced_flushes, 0);
}

TEST(a_window_need_not_wait_for_a_buffer_that_has_been_read_beyond_its_calls)
{
    start_stall();
    uint64_t buffer = buffers_newest();
    uint32_t last_of_window = last_correlation + 1;
    assert_true(buffers_hold_work(buffer, last_of_window));

    finish_kernel();
    buffers_read_lent();
    assert_true(buffers_hold_work(buffer, last_of_window));

    finish_kernel();
    buffers_read_lent();
    assert_false(buffers_hold_work(buffer, last_of_window));
    assert_int_equal(flush_and_take(RECORD_KERNEL), 2);
}

TEST(behind_a_fence_the_flush_is_left_to_the_next_wait_for_up_to_2_s)
{
    start_stall();
    stalls_after_fence();
    stalls_collect();
    assert_int_equal(flushes, 0);
    pass_waits(2);
    assert_int_equal(flushes, 1);

    stalls_after_fence();
    clock_ns += 1999 * MS;
    stalls_collect();
    assert_int_equal(flushes, 1);

    clock_ns += MS;
    stalls_collect();
    assert_int_equal(flushes, 2);
}

TEST(a_flush_is_forced_after_2_s_without_progress_and_8_waits)
{
    start_stall();
    clock_ns += 1999 * MS;
    stalls_collect();
    pass_waits(8);

    clock_ns += MS;
    stalls_collect();
    pass_waits(7);
    assert_int_equal(forced_flushes, 0);

    pass_waits(1);
    assert_int_equal(forced_flushes, 1);
    assert_int_equal(flush_and_take(RECORD_NOTICE), 1);
    assert_int_equal(take_written(RECORD_KERNEL), 1);
}

TEST(a_long_kernel_that_has_just_ended_keeps_its_times)
{
    start_stall();
    clock_ns += 10 * SECOND;
    stalls_collect();

    finish_kernel();
    pass_waits(100);
    assert_int_equal(forced_flushes, 0);
    assert_int_equal(flush_and_take(RECORD_KERNEL), 1);
}

static void hold_back(size_t wanted_bytes)
{
    for (size_t bytes = held[0].bytes; bytes < wanted_bytes;)
        bytes += borrow_buffer();
}

TEST(a_flush_is_forced_when_12_mib_are_held_back_for_100_ms)
{
    start_stall();
    hold_back(11 << 20);
    clock_ns += SECOND;
    stalls_collect();
    assert_int_equal(forced_flushes, 0);

    start_stall();
    hold_back(12 << 20);
    clock_ns += 99 * MS;
    stalls_collect();
    assert_int_equal(forced_flushes, 0);

    clock_ns += MS;
    stalls_collect();
    assert_int_equal(forced_flushes, 1);
    assert_int_equal(flush_and_take(RECORD_KERNEL), 1);
}

TEST(a_locking_wait_collects_first_unless_another_came_within_250_ms)
{
    start_stall();
    finish_kernel();
    stalls_before_locking_wait();
    assert_int_equal(flush_and_take(RECORD_KERNEL), 1);

    clock_ns += 249 * MS;
    stalls_before_locking_wait();
    assert_int_equal(flushes, 1);

    clock_ns += 250 * MS;
    stalls_before_locking_wait();
    assert_int_equal(flushes, 2);
}

/* The recorder takes this long before each call, and 200 ns after it. */
static int64_t entry_ns = 400;
static bool are_counted;

static void make_calls(int count, enum api_kind kind, int64_t takes_ns)
{
    for (int i = 0; i < count; i++) {
        own_cost_enter();
        int64_t start_ns = clock_ns + entry_ns;
        struct call_record call = {
            .start_ns = start_ns, .end_ns = start_ns + takes_ns, .stack = kind != API_OTHER};

        clock_ns = call.end_ns + 200;
        own_cost_leave(&call, kind, are_counted);
    }
}

TEST(the_cost_of_one_call_in_13_is_recorded_in_sums_of_32)
{
    make_calls(13 * 32 - 1, API_LAUNCH, 6 * US);
    assert_int_equal(flush_and_take(RECORD_COST), 0);

    make_calls(1, API_LAUNCH, 6 * US);
    assert_int_equal(flush_and_take(RECORD_COST), 1);
    assert_int_equal(last_written_cost.calls_with_stack, 32);
    assert_int_equal(last_written_cost.own_ns, 32 * 600);
    assert_int_equal(last_written_cost.cupti_ns, 32 * (1200 + 720));

    make_calls(13 * 32, API_OTHER, 6 * US);
    assert_int_equal(flush_and_take(RECORD_COST), 1);
    assert_int_equal(last_written_cost.calls_with_stack, 0);
    assert_int_equal(last_written_cost.cupti_ns, 32 * 1080);
}

TEST(a_launch_of_over_20_us_tells_nothing_about_cupti)
{
    make_calls(13 * 32, API_LAUNCH, 20 * US);
    make_calls(13 * 32, API_LAUNCH, 21 * US);

    assert_int_equal(flush_and_take(RECORD_COST), 2);
    assert_int_equal(last_written_cost.cupti_ns, 32 * (4000 + 720));
}

static int64_t cupti_ns_of_counted_launch(void)
{
    are_counted = true;
    make_calls(13 * 32, API_LAUNCH, 6 * US);
    are_counted = false;

    assert_int_equal(flush_and_take(RECORD_COST), 1);
    return last_written_cost.cupti_ns / 32;
}

static bool has_python;

bool runs_python(void) __asm__("__wrap_python_is_present");

bool runs_python(void)
{
    return has_python;
}

TEST(a_counted_launch_costs_more_under_an_interpreter)
{
    int64_t usual_entry_ns = entry_ns;

    has_python = true;
    assert_int_equal(cupti_ns_of_counted_launch(), 300 + 500 + 1600);

    entry_ns = 2000;
    assert_int_equal(cupti_ns_of_counted_launch(), 300 + 500 + 6000);

    entry_ns = usual_entry_ns;
    has_python = false;
}

TEST(a_counted_launch_costs_less_while_copies_rest)
{
    assert_int_equal(cupti_ns_of_counted_launch(), 300 + 500 + 720);

    activity_rest_copies();
    assert_int_equal(cupti_ns_of_counted_launch(), 300 + 720);
}

TEST(cold_caches_explain_up_to_3_us_of_a_call)
{
    entry_ns = 1460;
    make_calls(13 * 32, API_OTHER, US);
    writer_flush();
    assert_int_equal(last_written_cost.cupti_ns, 32 * 2988);

    entry_ns = 1470;
    make_calls(13 * 32, API_OTHER, US);
    writer_flush();
    assert_int_equal(last_written_cost.cupti_ns, 32 * 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_before_an_endless_kernel_is_recorded_at_once_and_only_once),
        cmocka_unit_test(a_window_need_not_wait_for_a_buffer_that_has_been_read_beyond_its_calls),
        cmocka_unit_test(behind_a_fence_the_flush_is_left_to_the_next_wait_for_up_to_2_s),
        cmocka_unit_test(a_flush_is_forced_after_2_s_without_progress_and_8_waits),
        cmocka_unit_test(a_long_kernel_that_has_just_ended_keeps_its_times),
        cmocka_unit_test(a_flush_is_forced_when_12_mib_are_held_back_for_100_ms),
        cmocka_unit_test(a_locking_wait_collects_first_unless_another_came_within_250_ms),
        cmocka_unit_test(the_cost_of_one_call_in_13_is_recorded_in_sums_of_32),
        cmocka_unit_test(a_launch_of_over_20_us_tells_nothing_about_cupti),
        cmocka_unit_test(a_counted_launch_costs_more_under_an_interpreter),
        cmocka_unit_test(a_counted_launch_costs_less_while_copies_rest),
        cmocka_unit_test(cold_caches_explain_up_to_3_us_of_a_call),
    };
    return cmocka_run_group_tests(tests, start_recorder, NULL);
}
