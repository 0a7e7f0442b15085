/* `touchy WHAT` does something that a careless sampler would disturb, and aborts if it was. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "standin.h"

#define EXPECT(condition) expect(condition, __LINE__)

/* Several ticks of the slowest kernel. */
#define BUSY_NS (60 * MS)

static CUcontext context;
static char *self;

static void expect(bool holds, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d failed, with errno %d\n", line, errno);
    abort();
}

static int64_t ns_of(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static int64_t cpu_ns(void)
{
    return ns_of(CLOCK_THREAD_CPUTIME_ID);
}

static __attribute__((noinline)) void spin(int64_t ns)
{
    for (int64_t end_ns = cpu_ns() + ns; cpu_ns() < end_ns;) {
        for (volatile int i = 0; i < 1000; i++)
            continue;
    }
}

/* Most of the time is spent in the kernel, on the way into waits and out of them. */
static void waits(void)
{
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct pollfd nothing = {.fd = ends[0], .events = POLLIN};
    struct timespec moment = {.tv_nsec = 20000};
    int set = epoll_create(1);
    static char zeros[1 << 20];
    FILE *device = fopen("/dev/zero", "r");

    for (int64_t end_ns = cpu_ns() + 3 * BUSY_NS, i = 0; cpu_ns() < end_ns && i < 2000; i++) {
        int64_t start_ns = ns_of(CLOCK_MONOTONIC);
        EXPECT(nanosleep(&moment, NULL) == 0);
        EXPECT(ppoll(&nothing, 1, &moment, NULL) == 0);
        EXPECT(ns_of(CLOCK_MONOTONIC) - start_ns >= 2 * moment.tv_nsec);

        struct epoll_event event;
        EXPECT(epoll_wait(set, &event, 1, i % 16 == 0) == 0);

        /* A pending signal would cut this read short. */
        EXPECT(read(fileno(device), zeros, sizeof zeros) == sizeof zeros);
    }
    fclose(device);
}

static volatile sig_atomic_t signals_seen[NSIG];

static void count_signal(int number)
{
    signals_seen[number] = signals_seen[number] + 1;
}

static void own_timers(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, count_signal);

    struct itimerval often = {.it_interval.tv_usec = 1000, .it_value.tv_usec = 1000};
    EXPECT(setitimer(ITIMER_PROF, &often, NULL) == 0);

    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    struct itimerspec once = {.it_value.tv_nsec = MS};
    EXPECT(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
    EXPECT(timer_settime(timer, 0, &once, NULL) == 0);

    while (signals_seen[SIGPROF] < 10 || signals_seen[SIGRTMIN] == 0)
        spin(BUSY_NS);
    EXPECT(setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL) == 0);

    for (int number = 1; number < NSIG; number++)
        EXPECT(number == SIGPROF || signals_seen[number] == (number == SIGRTMIN));
}

static void blocked(void)
{
    sigset_t all, none, pending;
    memset(&all, 0xff, sizeof all);
    sigemptyset(&none);
    EXPECT(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    int file = signalfd(-1, &all, SFD_NONBLOCK);

    spin(BUSY_NS);

    struct timespec moment = {.tv_nsec = MS};
    struct signalfd_siginfo info;
    sigemptyset(&pending);
    EXPECT(sigpending(&pending) == 0 && memcmp(&pending, &none, NSIG / 8) == 0);
    EXPECT(sigtimedwait(&all, NULL, &moment) == -1 && errno == EAGAIN);
    EXPECT(read(file, &info, sizeof info) == -1 && errno == EAGAIN);
    EXPECT(ppoll(NULL, 0, &moment, &none) == 0);
}

static void *call_and_spin(void *ns)
{
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamSynchronize(NULL));
    spin((intptr_t)ns);
    return NULL;
}

/* glibc needs the sampler's signal for this. */
static void set_user(void)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, call_and_spin, (void *)BUSY_NS) == 0);

    for (int i = 0; i < 20; i++) {
        EXPECT(setuid(getuid()) == 0);
        spin(MS);
    }
    pthread_join(thread, NULL);
}

static void short_threads(void)
{
    for (int i = 0; i < 150; i++) {
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, call_and_spin, (void *)(MS / 2)) == 0);
        pthread_join(thread, NULL);
    }
    spin(BUSY_NS);
}

static void children(void)
{
    for (int i = 0; i < 10; i++) {
        spin(BUSY_NS / 10);

        if (fork() == 0) {
            stack_t stack;
            EXPECT(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
            execl(self, self, NULL);
            abort();
        }

        int status;
        EXPECT(wait(&status) > 0 && status == 0);
    }

    execl(self, self, NULL);
    abort();
}

static volatile bool has_spun;

static void spin_on_stack(const char *top)
{
#ifdef __x86_64__
    __asm__ volatile("xchg %0, %%rsp; 1: cmpb $0, (%1); je 1b; xchg %0, %%rsp"
                     : "+&r"(top)
                     : "r"(&has_spun)
                     : "cc", "memory");
#else
    (void)top;
#endif
}

static void *end_spinning(void *clock)
{
    int64_t end_ns = ns_of(*(clockid_t *)clock) + BUSY_NS;

    while (ns_of(*(clockid_t *)clock) < end_ns)
        host_work(MS);
    has_spun = true;
    return NULL;
}

/* A coroutine's stack, with no room for a signal's frame. */
static void small_stack(void)
{
    enum { PAGE_BYTES = 4096, STACK_BYTES = 512 };
    char *pages = mmap(NULL, 2L * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_READ | PROT_WRITE) == 0);

    static clockid_t clock;
    pthread_t thread;
    pthread_getcpuclockid(pthread_self(), &clock);
    EXPECT(pthread_create(&thread, NULL, end_spinning, &clock) == 0);

    spin_on_stack(pages + PAGE_BYTES + STACK_BYTES);
    pthread_join(thread, NULL);
    spin(BUSY_NS);
}

/* A program that expects no signal may give a signal stack that is no good. */
static void own_signal_stack(void)
{
    enum { STACK_BYTES = 1 << 16 };
    spin(BUSY_NS);

    stack_t old;
    EXPECT(sigaltstack(NULL, &old) == 0 && old.ss_flags == SS_DISABLE);

    void *unusable = mmap(NULL, STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_t stack = {.ss_sp = unusable, .ss_size = STACK_BYTES};
    EXPECT(sigaltstack(&stack, &old) == 0 && old.ss_flags == SS_DISABLE);
    spin(BUSY_NS);
    EXPECT(sigaltstack(NULL, &old) == 0 && old.ss_sp == unusable);
}

/* The lowest free number stays free while threads come to be sampled. */
static void descriptors(void)
{
    spin(BUSY_NS);
    int lowest = dup(0);
    close(lowest);

    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, call_and_spin, (void *)BUSY_NS) == 0);
    for (int i = 0; i < 20; i++) {
        host_work(MS);
        EXPECT(dup(0) == lowest && close(lowest) == 0);
    }
    pthread_join(thread, NULL);
}

/* A sleep that is stopped and continued goes on, unless a handler runs in between. */
static void stopped(void)
{
    pid_t parent = getpid();
    int ends[2];
    EXPECT(pipe(ends) == 0);
    spin(BUSY_NS);

    if (fork() == 0) {
        for (int i = 0; i < 5; i++) {
            host_work(10 * MS);
            kill(parent, SIGSTOP);
            kill(parent, SIGCONT);
        }
        _exit(0);
    }

    close(ends[1]);
    EXPECT(poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, -1) == 1);
    wait(NULL);
}

static void *call_often(void *unused)
{
    for (int64_t end_ns = ns_of(CLOCK_MONOTONIC) + 1400 * MS; ns_of(CLOCK_MONOTONIC) < end_ns;) {
        call_and_spin(unused);
        host_work(20 * MS);
    }
    return NULL;
}

/* The first thread leaves the calls to another for a while. */
static void dormant(void)
{
    pthread_t thread;

    EXPECT(pthread_create(&thread, NULL, call_often, NULL) == 0);
    pthread_join(thread, NULL); /* mark: dormant */
    spin(BUSY_NS);              /* mark: awake */
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } doings[] = {
        {"waits", waits},
        {"own_timers", own_timers},
        {"blocked", blocked},
        {"set_user", set_user},
        {"short_threads", short_threads},
        {"children", children},
        {"small_stack", small_stack},
        {"own_signal_stack", own_signal_stack},
        {"descriptors", descriptors},
        {"stopped", stopped},
        {"dormant", dormant},
    };

    self = argv[0];
    if (argc == 1) {
        spin(5 * MS);
        return 0;
    }

    context = standin_start(0);
    CHECK(cuCtxSynchronize());

    for (size_t i = 0; i < sizeof doings / sizeof *doings; i++) {
        if (strcmp(argv[1], doings[i].name) == 0) {
            doings[i].run();
            return 0;
        }
    }
    return 2;
}
