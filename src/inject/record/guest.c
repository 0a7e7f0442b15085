/* Threads, sleeps and symbol look-ups that leave the host program undisturbed. */
#include "inject/record/guest.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

THREAD_LOCAL unsigned guest_depth;

/* The bare system call is no cancellation point, so a thread cannot be cancelled inside us. */
void sleep_ns(int64_t ns)
{
    struct timespec span = {ns / SECOND, ns % SECOND};
    syscall(SYS_nanosleep, &span, NULL);
}

static void *thread_main(void *closure)
{
    void (*work)(void);
    memcpy(&work, &closure, sizeof work);
    guest_depth = 1;
    work();
    return NULL;
}

bool guest_spawn(const char *name, void (*work)(void))
{
    sigset_t all, before;
    pthread_t thread;
    void *closure;
    memcpy(&closure, &work, sizeof closure);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread, NULL, thread_main, closure) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}

bool guest_bind(void *library, const char *name, void *target)
{
    void *address = dlsym(library, name);
    if (!address)
        dlerror(); /* the program must not find our failure there */
    memcpy(target, &address, sizeof address);
    return address;
}
