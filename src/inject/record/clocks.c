/* Hooks on libc's clocks, which std::chrono, OpenMP, MPI, Fortran and Python all end in. Between
 * two CUDA calls only the first few reads get a stack and the last one its caller. The others
 * cost a few stores, so a program that polls the clock is neither slowed nor its trace swollen. */
#include "inject/record/clocks.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "inject/record/ids.h"
#include "inject/record/log.h"
#include "inject/record/nvidia.h"
#include "inject/record/stack.h"

/* NULL until our constructor has run; an allocator may look at the clock before that. */
static struct {
    int (*clock_gettime)(clockid_t, struct timespec *);
    int (*gettimeofday)(struct timeval *, void *);
    int (*getrusage)(__rusage_who_t, struct rusage *);
} real;

static THREAD_LOCAL struct {
    unsigned stacks_left;
    bool last_is_recorded; /* and not yet known to be a date */
    /* The last read, if it is not recorded: */
    const char *function;
    void *caller;
    int64_t at_ns;
} gap;

__attribute__((constructor(101))) static void find_real_clocks(void)
{
    guest_bind(RTLD_NEXT, "clock_gettime", &real.clock_gettime);
    guest_bind(RTLD_NEXT, "gettimeofday", &real.gettimeofday);
    guest_bind(RTLD_NEXT, "getrusage", &real.getrusage);
}

static int read_clock(clockid_t clock, struct timespec *time)
{
    return real.clock_gettime ? real.clock_gettime(clock, time)
                              : (int)syscall(SYS_clock_gettime, clock, time);
}

int64_t now_ns(void)
{
    struct timespec now;
    read_clock(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static __attribute__((noinline)) void record_read(const char *function)
{
    stack_t alternate; /* a signal handler's own stack may be too small to unwind on */
    gap.stacks_left--;
    if (sigaltstack(NULL, &alternate) == 0 && alternate.ss_flags & SS_ONSTACK)
        return;
    int host_errno = errno;
    guest_depth++;
    struct clock_record record = {now_ns(), log_name(function), stack_here()};
    log_record(RECORD_CLOCK, 0, &record, sizeof record, NULL, 0);
    gap.function = NULL;
    gap.last_is_recorded = true;
    guest_depth--;
    errno = host_errno;
}

/* `at_ns` is the time if the read itself told it, else 0. Looking it up would double the cost of
 * a polling loop, so it is left unknown when one caller reads again and again. */
static inline void note_read(const char *function, void *caller, int64_t at_ns)
{
    if (guest_depth)
        return;
    if (gap.stacks_left && log_is_open() && !nvidia_owns(caller)) {
        record_read(function);
    } else if (gap.caller == caller && gap.function) {
        gap.at_ns = at_ns;
    } else if (!gap.stacks_left) {
        gap.function = function;
        gap.caller = caller;
        gap.at_ns = at_ns ? at_ns : now_ns();
        gap.last_is_recorded = false;
    }
}

void clocks_end_gap(bool watch)
{
    if (watch && gap.function && !nvidia_owns(gap.caller)) {
        struct clock_record record = {gap.at_ns ? gap.at_ns : now_ns(), log_name(gap.function),
                                      stack_of_caller(gap.caller)};
        log_record(RECORD_CLOCK, 0, &record, sizeof record, NULL, 0);
    }
    gap.function = NULL;
    gap.last_is_recorded = false;
    gap.stacks_left = watch ? READS_WITH_STACKS : 0;
}

bool clocks_are_hooked(void)
{
    Dl_info first, self;
    return dladdr(dlsym(RTLD_DEFAULT, "gettimeofday"), &first) && dladdr(&real, &self) &&
           first.dli_fbase == self.dli_fbase;
}

HOOK(int, clock_gettime, (clockid_t clock, struct timespec *time))
{
    int result = read_clock(clock, time);
    /* The coarse clocks tick too slowly for a timer, and allocators read them with locks held. */
    if (result == 0 && clock != CLOCK_MONOTONIC_COARSE && clock != CLOCK_REALTIME_COARSE)
        note_read("clock_gettime", __builtin_return_address(0),
                  clock == CLOCK_MONOTONIC ? time->tv_sec * SECOND + time->tv_nsec : 0);
    return result;
}

HOOK(int, gettimeofday, (struct timeval * time, void *zone))
{
    note_read("gettimeofday", __builtin_return_address(0), 0);
    return real.gettimeofday ? real.gettimeofday(time, zone)
                             : (int)syscall(SYS_gettimeofday, time, zone);
}

HOOK(int, getrusage, (__rusage_who_t who, struct rusage *usage))
{
    note_read("getrusage", __builtin_return_address(0), 0);
    return real.getrusage ? real.getrusage(who, usage) : (int)syscall(SYS_getrusage, who, usage);
}

HOOK(clock_t, clock, (void))
{
    NEXT(clock);
    note_read("clock", __builtin_return_address(0), 0);
    return next();
}

HOOK(int, timespec_get, (struct timespec * time, int base))
{
    NEXT(timespec_get);
    note_read("timespec_get", __builtin_return_address(0), 0);
    return next(time, base);
}

HOOK(clock_t, times, (struct tms * used))
{
    NEXT(times);
    note_read("times", __builtin_return_address(0), 0);
    return next(used);
}

/* A logger turns its read into a date; a timer does not. */
static void note_calendar(void)
{
    if (guest_depth)
        return;
    int host_errno = errno;
    guest_depth++;
    if (gap.last_is_recorded)
        log_record(RECORD_CALENDAR, 0, NULL, 0, NULL, 0);
    gap.last_is_recorded = false;
    gap.function = NULL;
    guest_depth--;
    errno = host_errno;
}

HOOK(struct tm *, localtime_r, (const time_t *time, struct tm *date))
{
    NEXT(localtime_r);
    note_calendar();
    return next(time, date);
}

HOOK(struct tm *, localtime, (const time_t *time))
{
    NEXT(localtime);
    note_calendar();
    return next(time);
}

HOOK(struct tm *, gmtime_r, (const time_t *time, struct tm *date))
{
    NEXT(gmtime_r);
    note_calendar();
    return next(time, date);
}

HOOK(struct tm *, gmtime, (const time_t *time))
{
    NEXT(gmtime);
    note_calendar();
    return next(time);
}
