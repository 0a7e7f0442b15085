/* Hooks on libc's clocks. A deferred explicit wait is finished before a clock is read, so that the
 * program's own timers stay right. With none deferred, a hook costs one load. */
#include "inject/fix/timers.h"

#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "inject/common/driver.h"
#include "inject/common/guest.h"
#include "inject/fix/explicit_waits.h"
#include "inject/fix/fences.h"
#include "inject/fix/libc_dlsym.h"
#include "inject/fix/libraries.h"
#include "inject/fix/settings.h"
#include "inject/fix/settle.h"
#include "inject/fix/thread_count.h"

#define CALLER __builtin_return_address(0)

/* The recorder's hooks, or libc's own functions. */
static struct {
    __typeof__(clock_gettime) *clock_gettime;
    __typeof__(gettimeofday) *gettimeofday;
    __typeof__(getrusage) *getrusage;
    __typeof__(clock) *clock;
    __typeof__(timespec_get) *timespec_get;
    __typeof__(times) *times;
    __typeof__(time) *time;
} next;

__attribute__((constructor(101))) static void bind_clocks(void)
{
    next.clock_gettime = find_symbol(RTLD_NEXT, "clock_gettime");
    next.gettimeofday = find_symbol(RTLD_NEXT, "gettimeofday");
    next.getrusage = find_symbol(RTLD_NEXT, "getrusage");
    next.clock = find_symbol(RTLD_NEXT, "clock");
    next.timespec_get = find_symbol(RTLD_NEXT, "timespec_get");
    next.times = find_symbol(RTLD_NEXT, "times");
    next.time = find_symbol(RTLD_NEXT, "time");
}

/* The driver and CUPTI read clocks with their locks held, also on threads of their own. While a
 * wait is deferred, the program's threads are the one that has called CUDA, and OpenMP's. */
__attribute__((noinline)) void finish_wait_for(const void *code)
{
    bool is_programs = this_thread || (thread_is_pooled && rule_is_on("pool-clock"));
    if (!explicit_wait_is_deferred || !is_programs || guest_is_inside() || !settings_are_active())
        return;

    int host_errno = guest_enter();
    if (!is_in_signal_handler() && !is_tool_code(code))
        settle_for_clock();
    guest_leave(host_errno);
}

static inline void before_read(const void *caller)
{
    if (explicit_wait_is_deferred && rule_is_on("clock"))
        finish_wait_for(caller);
}

/* Each hook ends in a tail call, so that the recorder's hook sees the program as its caller.
 * An allocator may read a clock before the constructor has run, and dlsym may allocate: hence the
 * system calls. */
HOOK(int, clock_gettime, (clockid_t clock, struct timespec *time))
{
    /* The coarse clocks tick too slowly for a timer, and allocators read them with locks held. */
    if (clock != CLOCK_MONOTONIC_COARSE && clock != CLOCK_REALTIME_COARSE)
        before_read(CALLER);

    if (!next.clock_gettime)
        return (int)syscall(SYS_clock_gettime, clock, time);
    return next.clock_gettime(clock, time);
}

HOOK(int, gettimeofday, (struct timeval * time, void *zone))
{
    before_read(CALLER);

    if (!next.gettimeofday)
        return (int)syscall(SYS_gettimeofday, time, zone);
    return next.gettimeofday(time, zone);
}

HOOK(int, getrusage, (__rusage_who_t who, struct rusage *usage))
{
    before_read(CALLER);

    if (!next.getrusage)
        return (int)syscall(SYS_getrusage, who, usage);
    return next.getrusage(who, usage);
}

HOOK(clock_t, clock, (void))
{
    before_read(CALLER);

    if (!next.clock)
        bind_clocks();
    return next.clock();
}

HOOK(int, timespec_get, (struct timespec * time, int base))
{
    before_read(CALLER);

    if (!next.timespec_get)
        bind_clocks();
    return next.timespec_get(time, base);
}

HOOK(clock_t, times, (struct tms * used))
{
    before_read(CALLER);

    if (!next.times)
        bind_clocks();
    return next.times(used);
}

HOOK(time_t, time, (time_t * seconds))
{
    before_read(CALLER);

    if (!next.time)
        return syscall(SYS_time, seconds);
    return next.time(seconds);
}
