/* When the recorder counts launches, from either side of each threshold. The test plays CUPTI. */
#include <alloca.h>

#include "harness.h"
#include "inject/record/activity.h"
#include "inject/record/counting.h"
#include "inject/record/log.h"
#include "inject/record/nvidia.h"
#include "inject/record/slack.h"
#include "inject/record/statements.h"
#include "inject/record/whole_graphs.h"
#include "unit.h"

#define BRISK_NS (100 * US)

static bool is_timing = true, times_copies = true;
static int copy_every; /* launches, or 0 */
static uint64_t stream = HANDLE_LEGACY;
static uint64_t kernel;
static uint32_t stack = 1;
static bool is_python;
static int unwound;

static CUptiResult enable(CUpti_ActivityKind kind)
{
    is_timing |= kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    times_copies |= kind == CUPTI_ACTIVITY_KIND_MEMCPY;
    return CUPTI_SUCCESS;
}

static CUptiResult disable(CUpti_ActivityKind kind)
{
    is_timing &= kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    times_copies &= kind != CUPTI_ACTIVITY_KIND_MEMCPY;
    return CUPTI_SUCCESS;
}

/* The linker puts these two in place of the recorder's. */
uint32_t unwind(void) __asm__("__wrap_stack_of_call");
bool runs_python(void) __asm__("__wrap_python_is_present");

uint32_t unwind(void)
{
    unwound++;
    return stack;
}

bool runs_python(void)
{
    return is_python;
}

/* The depth of the native stack is a part of a statement, and here it must not differ.
 * AddressSanitizer would round the padding. */
__attribute__((noinline, no_sanitize_address)) static void
enter_at_one_depth(struct call_record *call, const char *name)
{
    static char *deepest;
    char *here = __builtin_frame_address(0);

    if (!deepest)
        deepest = here - 4096;

    volatile char *padding = alloca(here - deepest);
    counting_enter_launch(call, kernel, name);
    *padding = 0;
}

static void copy(void)
{
    counting_enter_copy();
    assert_true(times_copies);
    counting_leave_call(&(struct call_record){0});
}

/* Returns the stack that the launch got. */
static uint32_t launch(const char *name, int64_t takes_ns)
{
    struct call_record call = {.start_ns = clock_ns, .stream = stream};

    enter_at_one_depth(&call, name);
    counting_switch(&call);
    if (!is_timing)
        assert_true(counting_launch_was_counted());

    clock_ns += takes_ns;
    call.end_ns = clock_ns;
    counting_leave_call(&call);
    return call.stack;
}

/* Launches until the mode changes, and returns how long that took, or 0 after a second. */
static int64_t stretch_ns(const char *name, int64_t every_ns)
{
    int64_t start_ns = clock_ns;
    bool was_timing = is_timing;

    for (int i = 0; clock_ns - start_ns < SECOND; i++) {
        if (copy_every && i % copy_every == 0)
            copy();

        launch(name, every_ns);
        if (is_timing != was_timing)
            return clock_ns - start_ns;
    }
    return 0;
}

static void let_gpu_idle(int percent)
{
    for (int i = 0; i < 20; i++) {
        slack_note_work(clock_ns + percent * MS / 100, clock_ns + MS);
        clock_ns += MS;
    }
}

/* Each test begins a timed stretch with a kernel that is new. */
static int begin_test(void **state)
{
    (void)state;
    let_gpu_idle(50);
    copy_every = 0;
    is_python = true;

    kernel++;
    for (int i = 0; i <= MIN_TIMED_RUNS; i++)
        launch("k", 0);
    return !is_timing;
}

static int start_recorder(void **state)
{
    (void)state;
    cupti.ActivityEnable = enable;
    cupti.ActivityDisable = disable;

    counting_allow();
    return !log_start();
}

TEST(a_brisk_loop_is_timed_for_30_ms_and_in_the_end_for_15_in_480)
{
    assert_in_range(stretch_ns("k", BRISK_NS), 30 * MS, 30 * MS + BRISK_NS);
    for (int i = 0; i < 3; i++) {
        int64_t counted_ns = i == 0 ? 225 * MS : 465 * MS;

        assert_in_range(stretch_ns("k", BRISK_NS), counted_ns, counted_ns + BRISK_NS);
        assert_in_range(stretch_ns("k", BRISK_NS), 15 * MS, 15 * MS + BRISK_NS);
    }

    counting_interrupt();
    launch("k", 0);
    assert_in_range(stretch_ns("k", BRISK_NS), 30 * MS, 30 * MS + BRISK_NS);
}

TEST(it_takes_5_launches_a_millisecond)
{
    assert_int_equal(stretch_ns("k", 210 * US), 0);
    assert_int_not_equal(stretch_ns("k", 190 * US), 0);
}

TEST(launches_of_graphs_are_no_reason)
{
    stream = 0x6000;
    assert_int_equal(stretch_ns(NULL, BRISK_NS), 0);
}

TEST(compiled_code_needs_half_of_its_launches_in_long_rows)
{
    is_python = false;
    copy_every = 92;
    assert_int_equal(stretch_ns("k", BRISK_NS / 10), 0);

    copy_every = 100;
    assert_int_not_equal(stretch_ns("k", BRISK_NS / 10), 0);
}

TEST(python_needs_no_long_rows)
{
    copy_every = 2;
    assert_int_not_equal(stretch_ns("k", BRISK_NS), 0);
}

static bool times_copies_after(int launches)
{
    for (int i = 0; i < launches; i++)
        launch("k", BRISK_NS);
    return times_copies;
}

TEST(under_python_copies_rest_after_4000_launches)
{
    stretch_ns("k", BRISK_NS);

    copy();
    assert_true(times_copies_after(4000));
    assert_false(times_copies_after(1));
}

TEST(copies_rest_after_48_counted_launches)
{
    is_python = false;
    copy();
    assert_true(times_copies_after(100));
    stretch_ns("k", BRISK_NS);

    copy();
    assert_true(times_copies_after(48));
    assert_false(times_copies_after(1));
}

TEST(they_do_not_while_another_thread_copies)
{
    is_python = false;
    stretch_ns("k", BRISK_NS);

    activity_enter_copy();
    assert_true(times_copies_after(100));

    activity_leave_copy();
    assert_false(times_copies_after(1));
}

/* CUPTI then goes on looking at each launch, whatever else is off. */
TEST(after_a_graph_no_row_is_long)
{
    whole_graphs_expect();
    copy();

    is_python = false;
    assert_int_equal(stretch_ns("k", BRISK_NS), 0);
}

TEST(it_takes_a_gpu_that_idles_for_a_tenth_of_the_time)
{
    let_gpu_idle(9);
    assert_int_equal(stretch_ns("k", BRISK_NS), 0);

    let_gpu_idle(11);
    assert_int_not_equal(stretch_ns("k", BRISK_NS), 0);
}

static bool has_slack_with(int64_t gap_ns, int64_t kernel_ns)
{
    for (int64_t until_ns = clock_ns + 100 * MS; clock_ns < until_ns;) {
        slack_note_work(clock_ns + gap_ns, clock_ns + gap_ns + kernel_ns);
        clock_ns += gap_ns + kernel_ns;
    }
    return gpu_has_slack();
}

TEST(a_gap_is_idle_time_from_2_us_to_30_ms)
{
    assert_false(has_slack_with(2 * US - 1, US));
    assert_false(has_slack_with(30 * MS, US));
    assert_true(has_slack_with(30 * MS - 1, US));

    let_gpu_idle(0);
    assert_true(has_slack_with(2 * US, US));
}

static int ms_until_slack_is(bool wanted)
{
    int ms = 0;

    for (; gpu_has_slack() != wanted; ms++) {
        slack_note_work(clock_ns + (wanted ? MS - US : 0), clock_ns + MS);
        clock_ns += MS;
    }
    return ms;
}

TEST(the_gpu_is_judged_every_10_ms)
{
    let_gpu_idle(50);
    ms_until_slack_is(false);

    assert_int_equal(ms_until_slack_is(true), 10);
    assert_int_equal(ms_until_slack_is(false), 10);
}

TEST(a_kernel_is_timed_until_it_has_run_3_times)
{
    uint64_t usual = kernel;
    uint64_t rare = ++kernel;

    for (int run = 1; run <= 4; run++) {
        kernel = usual;
        stretch_ns("k", BRISK_NS);
        assert_false(is_timing);

        kernel = rare;
        launch("k", BRISK_NS);
        assert_int_equal(is_timing, run <= 3);
    }
}

static bool is_timed_in(uint64_t other_stream)
{
    stretch_ns("k", BRISK_NS);
    assert_false(is_timing);

    stream = other_stream;
    launch("k", BRISK_NS);
    return is_timing;
}

TEST(under_python_only_a_new_stream_is_timed)
{
    assert_true(is_timed_in(0x7000));
    assert_true(is_timed_in(0x8000));
    assert_false(is_timed_in(0x7000));
}

TEST(in_compiled_code_each_change_of_stream_is)
{
    is_python = false;
    assert_true(is_timed_in(0x9000));
    assert_true(is_timed_in(0xa000));
    assert_true(is_timed_in(0x9000));
}

TEST(a_call_of_twice_the_longest_time_and_a_millisecond_ends_the_counting)
{
    stretch_ns("k", BRISK_NS);

    launch("k", 2 * BRISK_NS + MS);
    launch("k", 2 * BRISK_NS + MS + 1);
    assert_false(is_timing);

    launch("k", BRISK_NS);
    assert_true(is_timing);
}

static int unwound_of(int launches)
{
    unwound = 0;
    for (int i = 0; i < launches; i++)
        assert_int_equal(launch("k", BRISK_NS), stack);
    return unwound;
}

TEST(under_python_one_counted_launch_in_101_is_unwound)
{
    is_python = true;
    assert_int_equal(unwound_of(26), 26);

    stretch_ns("k", BRISK_NS);
    assert_int_equal(unwound_of(10 * 101), 10);

    is_python = false;
    assert_int_equal(unwound_of(26), 26);
}

TEST(a_statement_that_has_had_two_stacks_is_always_unwound)
{
    is_python = true;
    stretch_ns("k", BRISK_NS);

    stack++;
    for (int i = 0; i < 101; i++)
        launch("k", BRISK_NS);
    assert_true(is_timing);

    stack--;
    stretch_ns("k", BRISK_NS);
    assert_int_equal(unwound_of(26), 26);
}

/* This one is for good, so it comes last. */
TEST(a_collective_ends_it_for_good)
{
    stretch_ns("k", BRISK_NS);

    kernel++;
    launch("ncclDevKernel_AllReduce", BRISK_NS);
    assert_true(is_timing);
    assert_int_equal(stretch_ns("k", BRISK_NS), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_brisk_loop_is_timed_for_30_ms_and_in_the_end_for_15_in_480,
                               begin_test),
        cmocka_unit_test_setup(it_takes_5_launches_a_millisecond, begin_test),
        cmocka_unit_test_setup(launches_of_graphs_are_no_reason, begin_test),
        cmocka_unit_test_setup(compiled_code_needs_half_of_its_launches_in_long_rows, begin_test),
        cmocka_unit_test_setup(python_needs_no_long_rows, begin_test),
        cmocka_unit_test_setup(under_python_copies_rest_after_4000_launches, begin_test),
        cmocka_unit_test_setup(copies_rest_after_48_counted_launches, begin_test),
        cmocka_unit_test_setup(they_do_not_while_another_thread_copies, begin_test),
        cmocka_unit_test_setup(it_takes_a_gpu_that_idles_for_a_tenth_of_the_time, begin_test),
        cmocka_unit_test_setup(a_kernel_is_timed_until_it_has_run_3_times, begin_test),
        cmocka_unit_test_setup(a_gap_is_idle_time_from_2_us_to_30_ms, begin_test),
        cmocka_unit_test_setup(the_gpu_is_judged_every_10_ms, begin_test),
        cmocka_unit_test_setup(under_python_only_a_new_stream_is_timed, begin_test),
        cmocka_unit_test_setup(in_compiled_code_each_change_of_stream_is, begin_test),
        cmocka_unit_test_setup(a_call_of_twice_the_longest_time_and_a_millisecond_ends_the_counting,
                               begin_test),
        cmocka_unit_test_setup(under_python_one_counted_launch_in_101_is_unwound, begin_test),
        cmocka_unit_test_setup(a_statement_that_has_had_two_stacks_is_always_unwound, begin_test),
        cmocka_unit_test_setup(after_a_graph_no_row_is_long, begin_test),
        cmocka_unit_test_setup(a_collective_ends_it_for_good, begin_test),
    };
    return cmocka_run_group_tests(tests, start_recorder, NULL);
}
