/* Where a row of MPI's tests starts and stops being one wait. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

#include <cmocka.h>

#include "harness.h"
#include "inject/record/mpi_polls.h"
#include "inject/record/now.h"
#include "inject/record/polls.h"

static int64_t cpu_ns;
static long sleeps;
static bool is_preempted; /* in its pauses, and does not sleep */

int usage_of(int who, struct rusage *usage) __asm__("__wrap_getrusage");
int usage_of(int who, struct rusage *usage)
{
    (void)who;
    usage->ru_nvcsw = sleeps;
    return 0;
}

int cpu_clock(clockid_t clock, struct timespec *time) __asm__("__wrap_real_clock_gettime");
int cpu_clock(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = (struct timespec){.tv_sec = cpu_ns / SECOND, .tv_nsec = cpu_ns % SECOND};
    return 0;
}

/* Makes tests that find nothing, each followed by a pause. Returns how many were to be recorded. */
static int fail_tests(int count, int64_t pause_ns, int64_t work_ns)
{
    int recorded = 0;

    for (int i = 0; i < count; i++) {
        mpi_polls_enter();
        recorded += mpi_polls_go_on(1);
        clock_ns += pause_ns;
        cpu_ns += work_ns;
        sleeps += work_ns < pause_ns && !is_preempted;
    }
    return recorded;
}

/* Of a test that succeeds now. */
static int64_t waited_ns(void)
{
    int64_t since_ns = mpi_polls_enter();

    mpi_polls_end();
    return clock_ns - since_ns;
}

static int64_t wait_after(int count, int64_t pause_ns, int64_t work_ns)
{
    fail_tests(count, pause_ns, work_ns);
    return waited_ns();
}

static void four_tests_make_a_loop(void **state)
{
    (void)state;
    assert_int_equal(wait_after(3, US, US), 0);
    assert_int_equal(wait_after(4, US, US), 4 * US);
}

static void a_turn_may_compute_for_50_us(void **state)
{
    (void)state;
    assert_int_equal(wait_after(10, 50 * US, 50 * US), 500 * US);
    assert_int_equal(wait_after(10, 51 * US, 51 * US), 0);
}

static void longer_pauses_may_compute_for_under_a_quarter_of_the_loop(void **state)
{
    (void)state;
    assert_int_equal(wait_after(10, MS, 249 * US), 10 * MS);
    assert_int_equal(wait_after(10, MS, 250 * US), 0);

    fail_tests(100, 10 * US, 10 * US);
    assert_int_equal(wait_after(1, 300 * US, 300 * US), 1300 * US);
}

static void a_nap_may_last_100_ms_and_a_preemption_longer(void **state)
{
    (void)state;
    assert_int_equal(wait_after(4, 100 * MS, 0), 400 * MS);
    assert_int_equal(wait_after(4, 101 * MS, 0), 0);

    is_preempted = true;
    assert_int_equal(wait_after(4, 101 * MS, 0), 404 * MS);
    is_preempted = false;
}

static void a_thread_that_works_on_a_crowded_core_does_not_wait(void **state)
{
    (void)state;
    is_preempted = true;
    int64_t working_ns = wait_after(10, 10 * MS, 200 * US);

    fail_tests(100, 10 * US, 10 * US);
    int64_t polling_ns = wait_after(10, 10 * MS, 10 * US);
    is_preempted = false;

    assert_int_equal(working_ns, 0);
    assert_int_equal(polling_ns, 101 * MS);
}

static void a_cuda_call_ends_a_loop(void **state)
{
    (void)state;
    fail_tests(10, US, US);
    polls_end();
    assert_int_equal(waited_ns(), 0);
}

static void after_500_ms_a_loop_puts_128_tests_on_file(void **state)
{
    (void)state;
    assert_int_equal(fail_tests(500, MS, 0), 0);
    assert_int_equal(fail_tests(1, MS, 0), 1);
    assert_int_equal(fail_tests(1000, MS, 0), 127);
    assert_int_equal(waited_ns(), 1501 * MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_tests_make_a_loop),
        cmocka_unit_test(a_turn_may_compute_for_50_us),
        cmocka_unit_test(longer_pauses_may_compute_for_under_a_quarter_of_the_loop),
        cmocka_unit_test(a_nap_may_last_100_ms_and_a_preemption_longer),
        cmocka_unit_test(a_thread_that_works_on_a_crowded_core_does_not_wait),
        cmocka_unit_test(a_cuda_call_ends_a_loop),
        cmocka_unit_test(after_500_ms_a_loop_puts_128_tests_on_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
