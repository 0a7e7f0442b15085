/* Threads, sleeps and symbol look-ups that leave the host program undisturbed. */
#include "inject/common/guest.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

THREAD_LOCAL unsigned guest_depth;

static _Atomic int starting_threads;

#ifdef __SANITIZE_ADDRESS__
/* A thread that is still starting holds memory of the sanitizer's own, which gcc 12's reports as
 * leaked. The wait has a limit, since the child of a fork inherits the count but not the thread. */
__attribute__((destructor)) static void await_starting_threads(void)
{
    for (int64_t waited_ns = 0; starting_threads > 0 && waited_ns < SECOND; waited_ns += MS)
        guest_sleep(MS);
}
#endif

static void *thread_main(void *closure)
{
    void (*work)(void) = (void (*)(void))closure;

    guest_depth = 1;
    starting_threads--;
    work();
    return NULL;
}

bool guest_spawn(const char *name, void (*work)(void))
{
    sigset_t all_signals;
    sigset_t host_mask;
    pthread_t thread;

    /* A new thread inherits its creator's mask. */
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &host_mask);
    int error = pthread_create(&thread, NULL, thread_main, (void *)work);
    pthread_sigmask(SIG_SETMASK, &host_mask, NULL);
    if (error)
        return false;

    starting_threads++;
    pthread_setname_np(thread, name);
    pthread_detach(thread);
    return true;
}

void guest_sleep(int64_t ns)
{
    struct timespec duration = {.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};

    syscall(SYS_nanosleep, &duration, NULL);
}

bool guest_bind(void *library, const char *name, void *target)
{
    void *address = dlsym(library, name);
    if (!address)
        dlerror();

    memcpy(target, &address, sizeof address);
    return address != NULL;
}
