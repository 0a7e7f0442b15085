/* The library's exported functions. Each asks a router where to go and jumps there, with its
 * arguments and its return address as they were. So one piece of code serves every signature, and
 * dlsym still sees its real caller, on whom RTLD_NEXT depends. */
#ifndef WHYWAIT_INJECT_FIX_THUNKS_H
#define WHYWAIT_INJECT_FIX_THUNKS_H

#include <stdint.h>

/* Macros, because the assembler needs them too. */
#define THUNK_BYTES 32
#define SPARE_THUNKS 4096

/* One for each line of calls.inc, then the spare ones. */
extern const char driver_thunks[] __attribute__((visibility("hidden")));

/* Returns where to jump. `index` is the thunk's, and `arguments` are the first six. */
typedef void *router(unsigned index, const uintptr_t *arguments, void *caller);
router route_driver, route_dlsym;

#endif
