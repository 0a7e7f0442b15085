/* What all of the recorder shares. It is a guest in the user's process: it never exits, never
 * prints to stdout, keeps errno, and needs nothing but libc until CUDA starts. */
#ifndef WHYWAIT_INJECT_RECORD_GUEST_H
#define WHYWAIT_INJECT_RECORD_GUEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

#define EXPORTED __attribute__((visibility("default")))

/* The hooks get libc's names from the assembler, since libc's headers declare them differently
 * from version to version. */
#define HOOK(type, name, parameters)                     \
    EXPORTED type hook_##name parameters __asm__(#name); \
    type hook_##name parameters

/* Declares `next`, libc's own function, in a hook. dlsym may allocate, so not for what an allocator
 * might call. */
#define NEXT(name)                            \
    static _Atomic(__typeof__(name) *) found; \
    __typeof__(name) *next = found;           \
    found = next = next ? next : (__typeof__(name) *)dlsym(RTLD_NEXT, #name)

/* Above 0 while this thread is inside CUDA or the recorder. What happens then is not the
 * program's doing, and must not enter the recorder again. */
extern THREAD_LOCAL unsigned guest_depth;

/* CLOCK_MONOTONIC, without passing through our own hook. */
int64_t now_ns(void);
void sleep_ns(int64_t ns);

/* Starts a detached thread that takes no signals and is never recorded. */
bool guest_spawn(const char *name, void (*work)(void));

/* Stores the address of `name` in the function pointer at `target`. */
bool guest_bind(void *library, const char *name, void *target);

#endif
