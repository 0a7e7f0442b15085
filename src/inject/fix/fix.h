/* What all of libwhywait-fix.so shares. It is a guest in the user's process: it never exits and
 * never prints, and whenever it is in doubt or out of memory it lets the program's call through.
 * docs/fix.md has the argument for safety that this code follows. */
#ifndef WHYWAIT_INJECT_FIX_FIX_H
#define WHYWAIT_INJECT_FIX_FIX_H

#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "wire/fix_stats.h"

/* No driver function takes more than 15 words and 2 floating-point numbers. */
enum { CALL_WORDS = 18 };

/* A call by the program. In a word that holds an int, the upper half is undefined. */
struct call {
    const char *name;
    void *function;
    bool per_thread; /* stream 0 is the thread's own */
    uint8_t detail;  /* from its rule */
    uintptr_t word[CALL_WORDS];
    double real[2];
};

typedef CUresult handler(struct call *call);

/* Lets the call through. */
handler whywait_forward;

struct remedies {
    bool free, upload;
};
extern struct remedies remedies;

/* Above 0 while this thread handles a call. Calls made then are not the program's. */
extern THREAD_LOCAL unsigned call_depth;

/* CLOCK_MONOTONIC. The recorder's clock hooks must not take this for the program's timer. */
int64_t now_ns(void);

/* Tests show that each safety rule is needed by switching it off, in a build of their own. */
#ifdef WHYWAIT_FIX_BREAKABLE
static inline bool rule_is_on(const char *name)
{
    const char *broken = getenv("WHYWAIT_BREAK");
    return !broken || strcmp(broken, name) != 0;
}
#define RULE(name) rule_is_on(name)
#else
#define RULE(name) ((void)(name), true)
#endif

static inline CUstream call_stream(const struct call *call, uintptr_t handle)
{
    return handle ? (CUstream)handle : call->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

#endif
