/* Reads the clock through libc's function, or by system call until that has been looked up. */
#include "inject/record/now.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inject/common/guest.h"

/* NULL until the constructor has run; an allocator may look at the clock before that. */
static __typeof__(clock_gettime) *next_clock_gettime;

/* The priority puts it ahead of the recorder's other constructors. */
__attribute__((constructor(101))) static void bind_clock(void)
{
    guest_bind(RTLD_NEXT, "clock_gettime", &next_clock_gettime);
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

void wait_for_post(sem_t *semaphore, int64_t deadline_ns)
{
    struct timespec deadline = {.tv_sec = deadline_ns / SECOND, .tv_nsec = deadline_ns % SECOND};

    sem_clockwait(semaphore, CLOCK_MONOTONIC, &deadline);
}
