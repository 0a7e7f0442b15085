/* Hooks on libc's functions that take SIGEV_THREAD. It has the program's function called on a
 * thread that libc starts by itself, past the hook on pthread_create(). */
#include <aio.h>
#include <dlfcn.h>
#include <mqueue.h>
#include <netdb.h>
#include <signal.h>
#include <time.h>

#include "inject/common/guest.h"
#include "inject/fix/settings.h"
#include "inject/fix/threads.h"

/* Before glibc 2.34 they lie in libraries of their own, which may be outside the global scope. Some
 * have an older version with another ABI, which dlsym() may find first. */
static void *find_in_glibc(void *_Atomic *found, const char *name, const char *version)
{
    if (!*found) {
        bool is_lookup = strcmp(name, "getaddrinfo_a") == 0;
        *found = dlvsym(dlopen(is_lookup ? "libanl.so.1" : "librt.so.1", RTLD_LAZY), name, version);
    }
    return *found;
}

#define NEXT(name, version)                                                        \
    ({                                                                             \
        static void *_Atomic found;                                                \
        (__typeof__(hook_##name) *)find_in_glibc(&found, #name, "GLIBC_" version); \
    })

static void note_event(const struct sigevent *event)
{
    if (event && event->sigev_notify == SIGEV_THREAD && rule_is_on("notification"))
        threads_note_unseen(event->sigev_notify_function);
}

HOOK(int, timer_create, (clockid_t clock, struct sigevent *event, timer_t *timer))
{
    note_event(event);
    return NEXT(timer_create, "2.3.3")(clock, event, timer);
}

HOOK(int, mq_notify, (mqd_t queue, const struct sigevent *event))
{
    note_event(event);
    return NEXT(mq_notify, "2.3.4")(queue, event);
}

HOOK(int, getaddrinfo_a, (int mode, struct gaicb *list[], int count, struct sigevent *event))
{
    note_event(event);
    return NEXT(getaddrinfo_a, "2.2.5")(mode, list, count, event);
}

HOOK(int, aio_read, (struct aiocb * request))
{
    note_event(&request->aio_sigevent);
    return NEXT(aio_read, "2.2.5")(request);
}

HOOK(int, aio_write, (struct aiocb * request))
{
    note_event(&request->aio_sigevent);
    return NEXT(aio_write, "2.2.5")(request);
}

HOOK(int, aio_fsync, (int operation, struct aiocb *request))
{
    note_event(&request->aio_sigevent);
    return NEXT(aio_fsync, "2.2.5")(operation, request);
}

HOOK(int, lio_listio, (int mode, struct aiocb *const list[], int count, struct sigevent *event))
{
    note_event(event);
    for (int i = 0; i < count; i++)
        if (list[i])
            note_event(&list[i]->aio_sigevent);
    return NEXT(lio_listio, "2.4")(mode, list, count, event);
}

/* On x86-64 these are other names for the same functions. */
#define ALIAS_64(name)                                                   \
    EXPORTED __typeof__(hook_##name) hook_##name##64 __asm__(#name "64") \
        __attribute__((alias(#name)))

ALIAS_64(aio_read);
ALIAS_64(aio_write);
ALIAS_64(aio_fsync);
ALIAS_64(lio_listio);
