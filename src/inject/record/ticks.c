/* A signal can harm a program in three ways, and each has its answer here.
 *
 * It can interrupt a system call. This one comes from a timer on the thread's CPU clock, which
 * Linux checks only when the thread returns to user mode (on x86-64, since 5.10). So no call is
 * under way.
 *
 * The program may want the signal, or block it and find it later through sigwait() or ppoll(). This
 * one is glibc's own, with which it spreads a setuid() to all threads. glibc lets no program handle
 * it or block it, and leaves it out of sigfillset(). We pass on all that our timers did not send.
 *
 * Its frame can overflow a small stack, such as a coroutine's. So it runs on a signal stack of
 * ours, and the ticks end when the thread sets one of its own. */
#include "inject/record/ticks.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <ucontext.h>
#include <unistd.h>

#include "inject/common/guest.h"

enum { TICK_SIGNAL = __SIGRTMIN + 1, OLDEST_MAJOR = 5, OLDEST_MINOR = 10 };

/* The program's handlers may ask for a signal stack too, and then get ours. Only the pages that are
 * used take memory. */
enum { SIGNAL_STACK_BYTES = 1 << 20, GUARD_BYTES = 1 << 16 };

/* With no limit on its size, the main thread's stack is said to reach down to the heap, which may
 * later grow into that range. */
enum { MAX_STACK_BYTES = 1 << 30 };

/* The handler may interrupt a sanitizer's own code, and it reads between the program's variables.
 */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

/* The kernel's struct sigaction. glibc's function refuses our signal. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct kernel_action libc_action;
static bool has_handler;

static THREAD_LOCAL struct {
    struct ticks *ticks;
    pid_t thread;
    char *signal_stack;   /* with its guard below it; NULL if the thread has none of ours */
    uint64_t bottom, top; /* of the thread's ordinary stack */
} own;

static UNSANITIZED void note_position(struct ticks *ticks, const ucontext_t *context)
{
    struct position *position = &ticks->position;

#ifdef __x86_64__
    position->instruction = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
    position->stack_pointer = (uint64_t)context->uc_mcontext.gregs[REG_RSP];
    position->frame_pointer = (uint64_t)context->uc_mcontext.gregs[REG_RBP];
#else
    (void)context;
#endif

    /* Being volatile, the loop does not become a call of memcpy(), which may be hooked. */
    const volatile uint64_t *words = (const uint64_t *)position->stack_pointer;
    size_t count = 0;
    while (count < TICK_STACK_WORDS && (uintptr_t)(words + count + 1) <= own.top) {
        ticks->stack[count] = words[count];
        count++;
    }

    position->copy = ticks->stack;
    position->copied_words = count;
}

/* We do not know where another stack ends, such as a coroutine's, so we cannot copy it. */
static UNSANITIZED bool is_on_ordinary_stack(const ucontext_t *context)
{
#ifdef __x86_64__
    uint64_t pointer = (uint64_t)context->uc_mcontext.gregs[REG_RSP];

    return pointer >= own.bottom && pointer < own.top;
#else
    (void)context;
    return false;
#endif
}

static UNSANITIZED void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_TIMER) {
        libc_action.handler(number, info, context);
        return;
    }

    struct ticks *ticks = own.ticks;
    if (!ticks || guest_depth > 0 || ticks->is_full || !is_on_ordinary_stack(context))
        return;

    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    ticks->at_ns = now.tv_sec * SECOND + now.tv_nsec;

    note_position(ticks, context);
    ticks->is_full = true;
}

static bool checks_timers_on_return(void)
{
    struct utsname system;
    if (uname(&system) != 0 || strcmp(system.machine, "x86_64") != 0)
        return false;

    char *rest;
    long major = strtol(system.release, &rest, 10);
    long minor = strtol(rest + (*rest == '.'), NULL, 10);
    return major > OLDEST_MAJOR || (major == OLDEST_MAJOR && minor >= OLDEST_MINOR);
}

/* glibc has set its handler by the time of the first pthread_create(), once and for all. */
static bool get_action(struct kernel_action *action)
{
    return syscall(SYS_rt_sigaction, TICK_SIGNAL, NULL, action, sizeof action->mask) == 0 &&
           (action->flags & SA_SIGINFO);
}

uint64_t signal_return_address(void)
{
    struct kernel_action action;

    if (!get_action(&action))
        return 0;
    return (uintptr_t)action.restorer;
}

bool ticks_start(void)
{
    if (!checks_timers_on_return() || !get_action(&libc_action))
        return false;

    /* No handler of the program may run on top of ours: it might switch contexts. */
    struct kernel_action action = libc_action;
    action.handler = on_signal;
    action.flags |= SA_ONSTACK | SA_RESTART;
    action.mask = UINT64_MAX;

    has_handler = syscall(SYS_rt_sigaction, TICK_SIGNAL, &action, NULL, sizeof action.mask) == 0;
    return has_handler;
}

static bool find_ordinary_stack(void)
{
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;

    void *bottom = NULL;
    size_t bytes = 0;
    pthread_attr_getstack(&attributes, &bottom, &bytes);
    pthread_attr_destroy(&attributes);

    own.bottom = (uintptr_t)bottom;
    own.top = own.bottom + bytes;

    if (bytes > MAX_STACK_BYTES)
        own.bottom = own.top - MAX_STACK_BYTES;
    return true;
}

static bool set_signal_stack(void)
{
    stack_t stack;
    if (syscall(SYS_sigaltstack, NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return false;

    char *memory = mmap(NULL, GUARD_BYTES + SIGNAL_STACK_BYTES, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return false;

    stack = (stack_t){.ss_sp = memory + GUARD_BYTES, .ss_size = SIGNAL_STACK_BYTES};
    if (mprotect(stack.ss_sp, stack.ss_size, PROT_READ | PROT_WRITE) != 0 ||
        syscall(SYS_sigaltstack, &stack, NULL) != 0) {
        munmap(memory, GUARD_BYTES + SIGNAL_STACK_BYTES);
        return false;
    }

    own.signal_stack = stack.ss_sp;
    return true;
}

void ticks_attach(struct ticks *ticks)
{
    if (!has_handler || !find_ordinary_stack() || !set_signal_stack())
        return;

    own.ticks = ticks;
    own.thread = (pid_t)syscall(SYS_gettid);

    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = own.thread;
    ticks->has_timer =
        syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &ticks->timer) == 0;
}

void ticks_detach(void)
{
    /* The kernel counts its ids of timers upwards, so the sampler cannot hit another with ours. */
    if (own.ticks && atomic_exchange(&own.ticks->has_timer, false))
        syscall(SYS_timer_delete, own.ticks->timer);
    own.ticks = NULL;

    stack_t stack;
    if (!own.signal_stack || syscall(SYS_sigaltstack, NULL, &stack) != 0)
        return;

    /* This fails while a handler runs on it, and then the stack has to stay. */
    stack_t none = {.ss_flags = SS_DISABLE};
    if (stack.ss_sp == own.signal_stack && syscall(SYS_sigaltstack, &none, NULL) != 0)
        return;

    munmap(own.signal_stack - GUARD_BYTES, GUARD_BYTES + SIGNAL_STACK_BYTES);
    own.signal_stack = NULL;
}

void ticks_arm(struct ticks *ticks, bool is_wanted)
{
    if (!ticks->has_timer || ticks->is_armed == is_wanted)
        return;

    /* The period is shorter than any kernel's tick, so that each of those finds the timer due. */
    struct timespec period = {.tv_nsec = is_wanted ? MS / 2 : 0};
    struct itimerspec setting = {.it_interval = period, .it_value = period};

    syscall(SYS_timer_settime, ticks->timer, 0, &setting, NULL);
    ticks->is_armed = is_wanted;
}

void ticks_forget(void)
{
    own.ticks = NULL;
    ticks_detach();
}

/* The program sees no signal stack of ours, and its own replaces it. A sanitizer calls this before
 * it is ready to check anything. */
HOOK(UNSANITIZED int, sigaltstack, (const stack_t *wanted, stack_t *old))
{
    /* After vfork(), the child runs this in its parent's memory. */
    if (wanted && own.signal_stack && own.thread == syscall(SYS_gettid)) {
        int host_errno = errno;
        ticks_detach();
        errno = host_errno;
    }

    int result = (int)syscall(SYS_sigaltstack, wanted, old);

    if (result == 0 && old && own.signal_stack && old->ss_sp == own.signal_stack)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}
