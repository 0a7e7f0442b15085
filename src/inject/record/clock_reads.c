/* Hooks on libc's clocks, which std::chrono, OpenMP, MPI, Fortran and Python all end in. In each
 * gap only the first few reads get a stack, and the last one its caller. The others cost a few
 * stores, so a program that polls the clock is not slowed, and its trace stays small. */
#include "inject/record/clock_reads.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#include "inject/common/guest.h"
#include "inject/record/hot_path.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"
#include "inject/record/now.h"
#include "inject/record/nvidia.h"
#include "inject/record/pause.h"
#include "inject/record/python_clocks.h"
#include "inject/record/stack.h"
#include "inject/record/writer.h"
#include "wire/environment.h"

#define CALLER __builtin_return_address(0)
#define UNKNOWN_TIME INT64_C(0)

/* The interpreter reads the clock for each lock that it takes. So many reads of a gap are looked
 * at, to find the script's among them. */
enum { MAX_INTERPRETER_READS = 64 };

static THREAD_LOCAL struct {
    unsigned stacks_left;
    unsigned interpreter_reads;
    bool last_is_recorded; /* and not yet known to have become a date */

    /* The last read, if it is not recorded yet. Else `function` is NULL. */
    const char *function;
    void *caller;
    int64_t at_ns;
} gap;

/* An allocator may call these, and dlsym may allocate, so they cannot be looked up on first use.
 * Until the constructor has run they are NULL, and the hooks make the system call. */
static __typeof__(gettimeofday) *next_gettimeofday;
static __typeof__(getrusage) *next_getrusage;

/* The others are looked up on first use, if that comes before the constructor. Any later, dlsym
 * could deadlock: a logger that holds its lock may wait for a dlopen whose constructor logs. */
static struct {
    void *_Atomic clock, *_Atomic timespec_get, *_Atomic times;
    void *_Atomic localtime_r, *_Atomic localtime, *_Atomic gmtime_r, *_Atomic gmtime;
} found;

static void *next_function(void *_Atomic *cache, const char *name)
{
    if (!*cache)
        *cache = dlsym(RTLD_NEXT, name);
    return *cache;
}

#define NEXT(name) ((__typeof__(name) *)next_function(&found.name, #name))

__attribute__((constructor(101))) static void bind_clocks(void)
{
    guest_bind(RTLD_NEXT, "gettimeofday", &next_gettimeofday);
    guest_bind(RTLD_NEXT, "getrusage", &next_getrusage);

    (void)NEXT(clock);
    (void)NEXT(timespec_get);
    (void)NEXT(times);
    (void)NEXT(localtime_r);
    (void)NEXT(localtime);
    (void)NEXT(gmtime_r);
    (void)NEXT(gmtime);
}

static void log_read(const char *function, int64_t at_ns, uint32_t stack, unsigned flags)
{
    struct clock_record read = {.at_ns = at_ns, .function = id_for_name(function), .stack = stack};

    log_record(RECORD_CLOCK, flags, &read, sizeof read);
}

static bool is_on_signal_stack(void)
{
    stack_t signal_stack;

    return sigaltstack(NULL, &signal_stack) == 0 && (signal_stack.ss_flags & SS_ONSTACK);
}

/* Such a read is not recorded, and within limits leaves the gap its stack. */
static bool skip_interpreters_read(void)
{
    if (python_clocks_is_in_one())
        return false;

    if (gap.interpreter_reads++ < MAX_INTERPRETER_READS)
        gap.stacks_left++;
    gap.last_is_recorded = false;
    return true;
}

static __attribute__((noinline)) void record_with_stack(const char *function, void *caller)
{
    gap.stacks_left--;

    /* A signal handler's own stack may be too small to unwind on. */
    if (is_on_signal_stack())
        return;

    int host_errno = guest_enter();
    bool is_pythons = python_clocks_cover((uintptr_t)caller);

    if (!is_pythons || !skip_interpreters_read()) {
        int64_t at_ns = now_ns();
        log_read(function, at_ns, stack_here(), is_pythons ? CLOCK_IS_SCRIPTS : 0);

        gap.function = NULL;
        gap.last_is_recorded = true;
    }
    guest_leave(host_errno);
}

static int64_t known_or_now(int64_t at_ns)
{
    if (at_ns == UNKNOWN_TIME)
        return now_ns();
    return at_ns;
}

/* `at_ns` is the time if the read itself told it. Looking it up would double the cost of a polling
 * loop, so it stays unknown when one caller reads again and again. */
static inline void note_read(const char *function, void *caller, int64_t at_ns)
{
    if (guest_is_inside())
        return;

    if (recorder_is_paused()) {
        gap.function = NULL;
        gap.last_is_recorded = false;
    } else if (gap.stacks_left > 0 && writer_is_open() && !nvidia_owns(caller)) {
        record_with_stack(function, caller);
    } else if (gap.function && gap.caller == caller) {
        gap.at_ns = at_ns;
    } else if (gap.stacks_left == 0) {
        gap.function = function;
        gap.caller = caller;
        gap.at_ns = known_or_now(at_ns);
        gap.last_is_recorded = false;
    }
}

static void start_gap(unsigned stacks)
{
    gap.function = NULL;
    gap.last_is_recorded = false;
    gap.stacks_left = stacks;
    gap.interpreter_reads = 0;
}

static RARE void record_last_read(void)
{
    int64_t at_ns = known_or_now(gap.at_ns);

    log_read(gap.function, at_ns, stack_of_caller(gap.caller), 0);
}

void clock_reads_end_gap(void)
{
    if (gap.function && !nvidia_owns(gap.caller))
        record_last_read();

    start_gap(READS_WITH_STACKS);
}

void clock_reads_ignore_gap(void)
{
    start_gap(0);
}

bool clock_reads_are_hooked(void)
{
    Dl_info programs_clock;
    Dl_info recorder;

    if (!dladdr(dlsym(RTLD_DEFAULT, "gettimeofday"), &programs_clock))
        return false;

    /* The hooks of --fix come first, and pass each read on to the next library that is preloaded.
     */
    if (strstr(programs_clock.dli_fname, FIX_LIBRARY)) {
        const char *preloaded = getenv("LD_PRELOAD");
        return preloaded && strstr(preloaded, RECORD_LIBRARY);
    }
    return dladdr(&next_gettimeofday, &recorder) && programs_clock.dli_fbase == recorder.dli_fbase;
}

HOOK(int, clock_gettime, (clockid_t clock, struct timespec *time))
{
    int result = real_clock_gettime(clock, time);

    /* The coarse clocks tick too slowly for a timer, and allocators read them with locks held. */
    if (result != 0 || clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_REALTIME_COARSE)
        return result;

    int64_t at_ns = UNKNOWN_TIME;
    if (clock == CLOCK_MONOTONIC)
        at_ns = timespec_to_ns(time);
    note_read("clock_gettime", CALLER, at_ns);
    return 0;
}

HOOK(int, gettimeofday, (struct timeval * time, void *zone))
{
    note_read("gettimeofday", CALLER, UNKNOWN_TIME);

    if (!next_gettimeofday)
        return (int)syscall(SYS_gettimeofday, time, zone);
    return next_gettimeofday(time, zone);
}

HOOK(int, getrusage, (__rusage_who_t who, struct rusage *usage))
{
    note_read("getrusage", CALLER, UNKNOWN_TIME);

    if (!next_getrusage)
        return (int)syscall(SYS_getrusage, who, usage);
    return next_getrusage(who, usage);
}

HOOK(clock_t, clock, (void))
{
    note_read("clock", CALLER, UNKNOWN_TIME);
    return NEXT(clock)();
}

HOOK(int, timespec_get, (struct timespec * time, int base))
{
    note_read("timespec_get", CALLER, UNKNOWN_TIME);
    return NEXT(timespec_get)(time, base);
}

HOOK(clock_t, times, (struct tms * used))
{
    note_read("times", CALLER, UNKNOWN_TIME);
    return NEXT(times)(used);
}

/* A logger turns its read into a date, and a timer does not. So the last read was no timer's. */
static void note_date(void)
{
    if (guest_is_inside())
        return;

    int host_errno = guest_enter();
    if (gap.last_is_recorded)
        log_record(RECORD_CALENDAR, 0, NULL, 0);

    gap.last_is_recorded = false;
    gap.function = NULL;
    guest_leave(host_errno);
}

HOOK(struct tm *, localtime_r, (const time_t *time, struct tm *date))
{
    note_date();
    return NEXT(localtime_r)(time, date);
}

HOOK(struct tm *, localtime, (const time_t *time))
{
    note_date();
    return NEXT(localtime)(time);
}

HOOK(struct tm *, gmtime_r, (const time_t *time, struct tm *date))
{
    note_date();
    return NEXT(gmtime_r)(time, date);
}

HOOK(struct tm *, gmtime, (const time_t *time))
{
    note_date();
    return NEXT(gmtime)(time);
}
