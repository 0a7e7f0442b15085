/* Forks inside a window, once for each lock of the recorder's and while another thread holds it.
 * Each child closes the window, as one that leaves a `with` block does. Prints how many did. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "standin.h"

enum { MAX_LOCKS = 32, CHILD_TIMEOUT_S = 10 };

static int (*open_window)(const char *), (*close_window)(int);
static CUcontext context;

static pthread_mutex_t *_Atomic seen[MAX_LOCKS];
static _Atomic int forks_wanted, forks_made;
static atomic_bool is_watching, is_over;
static _Thread_local bool is_main;

static bool is_new(pthread_mutex_t *lock)
{
    for (int i = 0; i < MAX_LOCKS; i++) {
        pthread_mutex_t *found = NULL;

        if (atomic_compare_exchange_strong(&seen[i], &found, lock))
            return true;
        if (found == lock)
            break;
    }
    return false;
}

static bool is_of_recorder(const void *address)
{
    Dl_info library;

    return dladdr(address, &library) && strstr(library.dli_fname, "whywait-record");
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    static int (*_Atomic unlock)(pthread_mutex_t *);
    if (!unlock)
        unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock");

    if (is_watching && !is_main && is_of_recorder(mutex) && is_new(mutex))
        for (int turn = ++forks_wanted; forks_made < turn && is_watching;)
            usleep(100);
    return unlock(mutex);
}

/* It has a window of its own, so that the locks of opening and closing one are taken too. */
static void *work(void *unused)
{
    CUdeviceptr memory;
    CHECK(cuCtxSetCurrent(context));

    int window = open_window("inner");
    CHECK(cuMemAlloc(&memory, 64));
    CHECK(standin_launch(standin_kernel("work"), NULL, (struct task){.ns = MS}));
    CHECK(cuCtxSynchronize());
    close_window(window);

    is_over = true;
    return unused;
}

static bool child_can_close(int window)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(CHILD_TIMEOUT_S);
        close_window(window);
        _exit(0);
    }
    forks_made++;

    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

int main(void)
{
    open_window = dlsym(RTLD_DEFAULT, "whywait_open_window");
    close_window = dlsym(RTLD_DEFAULT, "whywait_close_window");
    context = standin_start(0);
    int window = open_window("outer");

    pthread_t thread;
    is_main = true;
    is_watching = true;
    pthread_create(&thread, NULL, work, NULL);

    int closed = 0;
    while (!is_over) {
        if (forks_made < forks_wanted)
            closed += child_can_close(window);
        usleep(100);
    }
    is_watching = false;
    pthread_join(thread, NULL);

    printf("%d %d\n", closed, forks_made);
    return close_window(window);
}
