/* A loop makes millions of tests, so it is recorded as one wait when it succeeds. One that gives up
 * soon has waited for nothing, and stays host code. */
#include "inject/record/mpi_polls.h"

#include <sys/resource.h>

#include "inject/record/collectives.h"
#include "inject/record/now.h"
#include "inject/record/polls.h"

/* Fewer tests in a row are no loop, and the pauses between them may be for anything. */
enum { MIN_LOOP_TESTS = 4 };

/* A turn of a loop takes less, even in Python. */
#define MAX_TURN_NS (50 * US)

/* In a longer pause the thread has slept or was preempted, or else it has worked. An interrupt
 * looks like work, so less than this part of a loop may. The time in which a thread is preempted
 * is no part of the loop, or one that works on a crowded core would seem to wait. */
enum { WORK_BELOW_ONE_IN = 4 };

/* A thread that sleeps for longer waits for something else. One that is preempted has no choice. */
#define MAX_NAP_NS (100 * MS)

/* A loop is put on file after so long, well before it would count as a hang. */
#define LONG_LOOP_NS (500 * MS)

static THREAD_LOCAL struct loop {
    int64_t start_ns, start_cpu_ns;
    int64_t work_ns, nap_ns;
    uint32_t tests; /* it stops counting at MIN_LOOP_TESTS */
    size_t requests_on_file;
    long sleeps; /* of the thread, up to its last longer pause */

    /* At the end of the last test: */
    int64_t at_ns, cpu_ns;
    uint64_t cuda_calls;
} loop;

static int64_t cpu_ns(void)
{
    struct timespec time = {0};

    real_clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return timespec_to_ns(&time);
}

static long count_sleeps(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static bool has_only_waited(int64_t at_ns)
{
    int64_t pause_ns = at_ns - loop.at_ns;

    if (polls_other_calls() != loop.cuda_calls)
        return false;

    if (pause_ns <= MAX_TURN_NS)
        return true;

    int64_t at_cpu_ns = cpu_ns();
    int64_t work_ns = at_cpu_ns - loop.cpu_ns;
    long sleeps = count_sleeps();

    if (sleeps != loop.sleeps) {
        if (pause_ns > MAX_NAP_NS)
            return false;
        loop.sleeps = sleeps;
        loop.nap_ns += pause_ns - work_ns;
    }

    loop.work_ns += work_ns;
    int64_t loop_ns = at_cpu_ns - loop.start_cpu_ns + loop.nap_ns;
    return loop.work_ns == 0 || loop.work_ns * WORK_BELOW_ONE_IN < loop_ns;
}

int64_t mpi_polls_enter(void)
{
    int64_t at_ns = now_ns();

    if (loop.tests > 0 && !has_only_waited(at_ns))
        mpi_polls_end();
    if (loop.tests == 0)
        loop = (struct loop){.start_ns = at_ns, .sleeps = count_sleeps()};

    return loop.tests == MIN_LOOP_TESTS ? loop.start_ns : at_ns;
}

bool mpi_polls_go_on(size_t requests)
{
    loop.cuda_calls = polls_other_calls();
    loop.cpu_ns = cpu_ns();
    loop.at_ns = now_ns();

    if (loop.tests == 0)
        loop.start_cpu_ns = loop.cpu_ns;
    if (loop.tests < MIN_LOOP_TESTS)
        loop.tests++;

    bool is_long = loop.tests == MIN_LOOP_TESTS && loop.at_ns - loop.start_ns >= LONG_LOOP_NS;
    if (!is_long || loop.requests_on_file >= MAX_TESTED_REQUESTS)
        return false;

    loop.requests_on_file += requests ? requests : 1; /* a probe has none */
    return true;
}

void mpi_polls_end(void)
{
    if (loop.requests_on_file > 0)
        collective_leave_at(loop.at_ns, 0);
    loop = (struct loop){0};
}
