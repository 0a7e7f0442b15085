/* A driver call that the program made, as the handlers of libwhywait-fix.so see it. Whenever a
 * handler is in doubt or out of memory, it lets the call through. docs/internals/fix.md has the
 * argument for safety that they follow. */
#ifndef WHYWAIT_INJECT_FIX_CALL_H
#define WHYWAIT_INJECT_FIX_CALL_H

#include <cuda.h>

#include "api/calls.h"

/* No driver function takes more than 15 words and 2 floating-point numbers. */
enum { CALL_WORDS = 18, CALL_REALS = 2 };

struct call {
    const char *name;
    void *function; /* the driver's own */
    const struct api *api;
    bool per_thread;            /* stream 0 is the thread's own default stream */
    bool is_relayed;            /* see relay.h */
    uintptr_t word[CALL_WORDS]; /* where one holds an int, its upper half is undefined */
    double real[CALL_REALS];
};

typedef CUresult handler(struct call *call);

static inline bool call_has(const struct call *call, enum api_arg arg)
{
    return api_arg_index(call->api, arg) != API_NO_ARG;
}

/* 0 if the call has no such argument. */
static inline uintptr_t call_arg(const struct call *call, enum api_arg arg)
{
    int index = api_arg_index(call->api, arg);
    if (index == API_NO_ARG)
        return 0;
    return call->word[index];
}

static inline unsigned call_int(const struct call *call, enum api_arg arg)
{
    return (unsigned)call_arg(call, arg);
}

static inline void *call_pointer(const struct call *call, enum api_arg arg)
{
    return (void *)call_arg(call, arg);
}

/* Spells out which default stream a null handle means. */
static inline CUstream call_resolve_stream(const struct call *call, CUstream stream)
{
    if (stream)
        return stream;
    return call->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

/* The stream that the call names, or else its default stream. */
static inline CUstream call_stream(const struct call *call)
{
    return call_resolve_stream(call, call_pointer(call, ARG_STREAM));
}

#endif
