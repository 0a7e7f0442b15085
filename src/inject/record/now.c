/* Reads the clock through libc's function, or by system call until that has been looked up. */
#include "inject/record/now.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inject/common/guest.h"

/* NULL until the constructor has run; an allocator may look at the clock before that. */
static __typeof__(clock_gettime) *next_clock_gettime;

/* NULL before glibc 2.30. */
static int (*wait_by_clock)(sem_t *semaphore, clockid_t clock, const struct timespec *deadline);

/* The priority puts it ahead of the recorder's other constructors. */
__attribute__((constructor(101))) static void bind_clock(void)
{
    guest_bind(RTLD_NEXT, "clock_gettime", &next_clock_gettime);
    guest_bind(RTLD_DEFAULT, "sem_clockwait", &wait_by_clock);
}

int real_clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!next_clock_gettime)
        return (int)syscall(SYS_clock_gettime, clock, time);

    return next_clock_gettime(clock, time);
}

int64_t now_ns(void)
{
    struct timespec now;

    real_clock_gettime(CLOCK_MONOTONIC, &now);
    return timespec_to_ns(&now);
}

static struct timespec as_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

void wait_for_post(sem_t *semaphore, int64_t deadline_ns)
{
    if (wait_by_clock) {
        struct timespec deadline = as_timespec(deadline_ns);

        wait_by_clock(semaphore, CLOCK_MONOTONIC, &deadline);
        return;
    }

    /* This one knows only the calendar's clock. If that is set back meanwhile, a tick comes late.
     */
    struct timespec calendar;
    real_clock_gettime(CLOCK_REALTIME, &calendar);

    struct timespec deadline = as_timespec(timespec_to_ns(&calendar) + deadline_ns - now_ns());
    sem_timedwait(semaphore, &deadline);
}
