/* What a library needs to be a guest in the user's process: it never exits, never prints to stdout,
 * keeps errno, and does not mistake its own calls for the program's.
 *
 * Each injected library links its own copy of inject/common. So each has its own guard, and the
 * recorder still sees the calls that the library of --fix makes. */
#ifndef WHYWAIT_INJECT_COMMON_GUEST_H
#define WHYWAIT_INJECT_COMMON_GUEST_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

/* An exported symbol must also be listed in the library's exports.map. */
#define EXPORTED __attribute__((visibility("default")))

/* Starts the definition of a function that interposes on `name`. It gets that name from the
 * assembler, since libc's headers declare their functions differently from version to version. */
#define HOOK(type, name, parameters)                     \
    EXPORTED type hook_##name parameters __asm__(#name); \
    type hook_##name parameters

/* The re-entry guard: above 0 while this thread is inside the library. Calls made then are not the
 * program's, so a hook passes them on untouched:
 *
 *     if (guest_is_inside())
 *         return real(arguments);
 *
 *     int host_errno = guest_enter();
 *     ...
 *     guest_leave(host_errno);
 */
extern THREAD_LOCAL unsigned guest_depth;

static inline bool guest_is_inside(void)
{
    return guest_depth > 0;
}

/* Returns the program's errno, for guest_leave() to put back. The pair may nest. */
static inline int guest_enter(void)
{
    guest_depth++;
    return errno;
}

static inline void guest_leave(int host_errno)
{
    guest_depth--;
    errno = host_errno;
}

/* Starts a detached thread that takes no signals and is always inside the guard. */
bool guest_spawn(const char *name, void (*work)(void));

/* Unlike nanosleep() it is no cancellation point, so a thread cannot be cancelled inside us. */
void guest_sleep(int64_t ns);

/* Stores dlsym's answer, which may be NULL, in the function pointer at `target`. A failure leaves
 * nothing for the program to find in dlerror(). For the driver's functions, use driver.h. */
bool guest_bind(void *library, const char *name, void *target);

#endif
