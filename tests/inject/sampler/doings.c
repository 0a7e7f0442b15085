/* Does one thing after another between launches. The tests find lines by their marks. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#include "standin.h"

enum { PAUSE_MS = 50 };

static CUfunction work;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int64_t cpu_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

/* Its frame is larger than what a tick copies, and is realigned as well as variable in size. */
static __attribute__((noinline)) void compute(int count)
{
    _Alignas(64) volatile double table[4096] = {0};
    volatile char *scratch = __builtin_alloca((size_t)count);

    for (int64_t end_ns = cpu_ns() + 2 * PAUSE_MS * MS; cpu_ns() < end_ns;) {
        for (int i = 0; i < 100000; i++)
            table[i % 4096] += scratch[0] = 1;
    }
}

static void *hold_mutex(void *has_it)
{
    pthread_mutex_lock(&mutex);
    sem_post(has_it);
    host_work(2 * PAUSE_MS * MS);
    pthread_mutex_unlock(&mutex);
    host_work(2 * PAUSE_MS * MS);
    return NULL;
}

static void wait_for_thread(void)
{
    sem_t has_it;
    pthread_t thread;

    sem_init(&has_it, 0, 0);
    pthread_create(&thread, NULL, hold_mutex, &has_it);
    sem_wait(&has_it);
    pthread_mutex_lock(&mutex); /* mark: mutex */
    pthread_join(thread, NULL); /* mark: join */
    pthread_mutex_unlock(&mutex);
}

static void wait_for_process(void)
{
    int ends[2];
    char byte;
    if (pipe(ends) != 0)
        abort();

    struct pollfd nothing_yet = {.fd = ends[0], .events = POLLIN};
    poll(&nothing_yet, 1, PAUSE_MS); /* mark: poll */

    struct epoll_event event;
    epoll_wait(epoll_create(1), &event, 1, PAUSE_MS); /* mark: epoll */

    if (fork() == 0) {
        host_work(PAUSE_MS * MS);
        close(ends[1]);
        host_work(PAUSE_MS * MS);
        _exit(0);
    }
    close(ends[1]);
    if (read(ends[0], &byte, 1) != 0) /* mark: pipe */
        abort();
    wait(NULL); /* mark: child */
}

/* A terminal is the one device that a test can be sure to wait for. */
static void wait_for_device(void)
{
    int terminal = posix_openpt(O_RDWR);
    char byte;
    if (terminal < 0 || unlockpt(terminal) != 0)
        abort();

    if (fork() == 0) {
        host_work(PAUSE_MS * MS);
        _exit(write(open(ptsname(terminal), O_WRONLY | O_NOCTTY), "x", 1) != 1);
    }
    if (read(terminal, &byte, 1) != 1) /* mark: device */
        abort();
    wait(NULL);
}

static __attribute__((noinline)) void step(int count)
{
    CHECK(standin_launch(work, NULL, (struct task){0})); /* mark: launch */
    compute(count);                                      /* mark: compute */
    usleep(PAUSE_MS * 1000);                             /* mark: sleep */

    struct timeval pause = {.tv_usec = PAUSE_MS * 1000L};
    select(0, NULL, NULL, NULL, &pause); /* mark: select */

    wait_for_thread();
    wait_for_process();
    wait_for_device();

    CHECK(standin_launch(work, NULL, (struct task){.ns = PAUSE_MS * MS}));
    CHECK(cuCtxSynchronize()); /* mark: sync */
}

static __attribute__((noinline)) void by_tail_call(int count)
{
    step(count);
}

int main(int argc, char **argv)
{
    (void)argv;
    standin_start(0);
    work = standin_kernel("work");
    by_tail_call(argc);
    return 0;
}
