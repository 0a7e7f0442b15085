/* The library's exported functions. Each asks a router where to go and jumps there, with its
 * arguments and its return address as they were. So one piece of code serves every signature, and
 * dlsym still sees its real caller, on whom RTLD_NEXT depends. */
#ifndef WHYWAIT_INJECT_FIX_THUNKS_H
#define WHYWAIT_INJECT_FIX_THUNKS_H

#include <stdint.h>

#define THUNK_BYTES 32
#define SPARE_THUNKS 4096

#define ENDINGS(X) \
    X(_exit)       \
    X(_Exit)       \
    X(execve) X(execv) X(execvp) X(execvpe) X(execl) X(execlp) X(execle) X(fexecve) X(execveat)

/* One for each line of calls.inc, then the spare ones. */
extern const char driver_thunks[] __attribute__((visibility("hidden")));

typedef void *router(unsigned index, const uintptr_t *arguments, void *caller);
router route_driver, route_dlsym, route_ending;

/* A sanitizer's runtime calls dlsym before it can check anything. */
#define BEFORE_SANITIZERS __attribute__((no_sanitize("address", "thread", "undefined")))

#endif
