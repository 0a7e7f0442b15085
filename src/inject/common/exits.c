/* Hooks on the ways out of a process. They are safe in a signal handler and after vfork: they take
 * no lock, allocate nothing, and call only functions that were looked up at load time. */
#include "inject/common/exits.h"

#include <alloca.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "inject/common/guest.h"

/* The next library's hooks, or libc's own functions. */
static struct {
    __typeof__(_exit) *exit;
    __typeof__(execv) *execv;
    __typeof__(execvp) *execvp;
    __typeof__(execve) *execve;
    __typeof__(execvpe) *execvpe;
    __typeof__(fexecve) *fexecve;
    int (*execveat)(int, const char *, char *const[], char *const[], int); /* since glibc 2.34 */
} next;

static _Atomic(exit_handler *) watcher;
static _Atomic pid_t watched_pid; /* after vfork, the child runs these hooks in our memory */

__attribute__((constructor)) static void bind_next(void)
{
    guest_bind(RTLD_NEXT, "_exit", &next.exit);
    guest_bind(RTLD_NEXT, "execv", &next.execv);
    guest_bind(RTLD_NEXT, "execvp", &next.execvp);
    guest_bind(RTLD_NEXT, "execve", &next.execve);
    guest_bind(RTLD_NEXT, "execvpe", &next.execvpe);
    guest_bind(RTLD_NEXT, "fexecve", &next.fexecve);
    guest_bind(RTLD_NEXT, "execveat", &next.execveat);
}

bool exits_are_watched(void)
{
    return watched_pid == getpid();
}

static void announce(enum exit_kind kind, const char *call)
{
    int host_errno = errno;

    /* Another library's constructor may exit before ours has run. */
    if (!next.exit)
        bind_next();

    if (exits_are_watched()) {
        exit_handler *handler = watcher;
        handler(kind, call);
    }
    errno = host_errno;
}

static void at_exit(void)
{
    announce(EXIT_WITH_HANDLERS, "exit");
}

void exits_watch(exit_handler *handler)
{
    if (watcher || atomic_exchange(&watcher, handler))
        return;

    watched_pid = getpid();
    atexit(at_exit);
    at_quick_exit(at_exit);
}

HOOK(void, _exit, (int status))
{
    announce(EXIT_AT_ONCE, "_exit");
    next.exit(status);
}

HOOK(void, _Exit, (int status))
{
    announce(EXIT_AT_ONCE, "_Exit");
    next.exit(status);
}

HOOK(int, execv, (const char *path, char *const argv[]))
{
    announce(EXIT_BY_EXEC, "execv");
    return next.execv(path, argv);
}

HOOK(int, execvp, (const char *file, char *const argv[]))
{
    announce(EXIT_BY_EXEC, "execvp");
    return next.execvp(file, argv);
}

HOOK(int, execve, (const char *path, char *const argv[], char *const envp[]))
{
    announce(EXIT_BY_EXEC, "execve");
    return next.execve(path, argv, envp);
}

HOOK(int, execvpe, (const char *file, char *const argv[], char *const envp[]))
{
    announce(EXIT_BY_EXEC, "execvpe");
    return next.execvpe(file, argv, envp);
}

HOOK(int, fexecve, (int file, char *const argv[], char *const envp[]))
{
    announce(EXIT_BY_EXEC, "fexecve");
    return next.fexecve(file, argv, envp);
}

HOOK(int, execveat,
     (int folder, const char *path, char *const argv[], char *const envp[], int flags))
{
    announce(EXIT_BY_EXEC, "execveat");
    if (!next.execveat) {
        errno = ENOSYS;
        return -1;
    }

    return next.execveat(folder, path, argv, envp, flags);
}

/* C cannot pass on a variable list of arguments. So, as in libc, execl, execlp and execle collect
 * theirs on the stack and call execv, execvp and execve. */
enum list_form { LIST_WITH_PATH, LIST_WITH_SEARCH, LIST_WITH_ENVIRONMENT };

/* Counts the list up to and with the NULL that ends it. */
static size_t list_length(va_list rest)
{
    size_t length = 2; /* the first argument is not in `rest` */
    va_list copy;

    va_copy(copy, rest);
    while (va_arg(copy, char *))
        length++;
    va_end(copy);
    return length;
}

static int exec_list(enum list_form form, const char *path, char *first, va_list rest)
{
    size_t length = list_length(rest);
    char **argv = alloca(length * sizeof *argv);

    argv[0] = first;
    for (size_t i = 1; i < length; i++)
        argv[i] = va_arg(rest, char *);

    if (form == LIST_WITH_ENVIRONMENT)
        return next.execve(path, argv, va_arg(rest, char **));
    if (form == LIST_WITH_SEARCH)
        return next.execvp(path, argv);
    return next.execv(path, argv);
}

HOOK(int, execl, (const char *path, char *first, ...))
{
    announce(EXIT_BY_EXEC, "execl");

    va_list rest;
    va_start(rest, first);
    int result = exec_list(LIST_WITH_PATH, path, first, rest);
    va_end(rest);
    return result;
}

HOOK(int, execlp, (const char *file, char *first, ...))
{
    announce(EXIT_BY_EXEC, "execlp");

    va_list rest;
    va_start(rest, first);
    int result = exec_list(LIST_WITH_SEARCH, file, first, rest);
    va_end(rest);
    return result;
}

HOOK(int, execle, (const char *path, char *first, ...))
{
    announce(EXIT_BY_EXEC, "execle");

    va_list rest;
    va_start(rest, first);
    int result = exec_list(LIST_WITH_ENVIRONMENT, path, first, rest);
    va_end(rest);
    return result;
}
