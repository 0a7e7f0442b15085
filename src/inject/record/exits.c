/* Hooks on the ways out of a process that run no exit handler. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "inject/record/ending.h"
#include "inject/record/guest.h"

/* Looked up ahead, since dlsym is not safe after a fork. */
static struct {
    __typeof__(_exit) *exit;
    __typeof__(execve) *execve, *execvpe;
    __typeof__(execv) *execv, *execvp;
} real;

__attribute__((constructor)) static void find_real_endings(void)
{
    guest_bind(RTLD_NEXT, "_exit", &real.exit);
    guest_bind(RTLD_NEXT, "execve", &real.execve);
    guest_bind(RTLD_NEXT, "execvpe", &real.execvpe);
    guest_bind(RTLD_NEXT, "execv", &real.execv);
    guest_bind(RTLD_NEXT, "execvp", &real.execvp);
}

/* Another library's constructor may run before ours. */
static void before(bool for_good)
{
    if (!real.exit)
        find_real_endings();
    ending_leave(for_good);
}

HOOK(void, _exit, (int status))
{
    before(true);
    real.exit(status);
}

HOOK(void, _Exit, (int status))
{
    before(true);
    real.exit(status);
}

HOOK(int, execve, (const char *path, char *const argv[], char *const envp[]))
{
    before(false);
    return real.execve(path, argv, envp);
}

HOOK(int, execvpe, (const char *file, char *const argv[], char *const envp[]))
{
    before(false);
    return real.execvpe(file, argv, envp);
}

HOOK(int, execv, (const char *path, char *const argv[]))
{
    before(false);
    return real.execv(path, argv);
}

HOOK(int, execvp, (const char *file, char *const argv[]))
{
    before(false);
    return real.execvp(file, argv);
}
