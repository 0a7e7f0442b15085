/* libc's own clock needs no system call, which in a sandbox costs as much as a launch. */
#include "inject/fix/clock.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/macros.h"
#include "inject/fix/libc_dlsym.h"

static __typeof__(clock_gettime) *libc_clock_gettime; /* NULL until the constructor has run */

__attribute__((constructor)) static void bind_libc_clock(void)
{
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    if (libc)
        libc_clock_gettime = find_symbol(libc, "clock_gettime");
}

int64_t unhooked_now_ns(void)
{
    struct timespec now;

    if (libc_clock_gettime)
        libc_clock_gettime(CLOCK_MONOTONIC, &now);
    else
        syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}
