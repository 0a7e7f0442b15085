/* What this library keeps for each of the program's contexts. contexts.c adds and removes them. */
#ifndef WHYWAIT_INJECT_FIX_GPU_H
#define WHYWAIT_INJECT_FIX_GPU_H

#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>

#include "api/hazards.h"

enum { MAX_GPUS = 64 };

/* How many deferred waits a context may have at once. A stream holds about as many operations, so
 * the host could not run further ahead anyway. */
enum { MAX_FENCES = 1024 };

/* Work whose effects the host can see without asking the driver, such as a kernel that prints.
 * The three counters only grow: begun >= submitted, and begun >= waited_for. */
struct visible_work {
    _Atomic uint64_t begun;
    uint64_t submitted;
    _Atomic uint64_t waited_for;
    CUstream stream;         /* the one that holds all that is pending, or NULL */
    enum keep_reason reason; /* of the latest */
};

/* See staging.h. */
struct staging {
    struct staged *oldest, *newest;
    size_t bytes;
};

/* See later_work.h. Each listed stream costs a removed wait about a microsecond. */
enum { MAX_LISTED_STREAMS = 64 };

struct nonblocking_streams {
    CUstream at[MAX_LISTED_STREAMS];
    unsigned count;
    bool is_incomplete; /* for good */
};

struct gpu {
    pthread_mutex_t lock;       /* guards what follows; never held over a wait that was kept */
    _Atomic(CUcontext) context; /* NULL in an unused entry */
    unsigned long long context_id;
    CUdevice device;
    bool is_primary;
    bool reaches_pageable;
    size_t total_bytes;

    /* See fences.h. Fences are numbered from 1, and 0 is none. */
    CUstream fence_stream;
    CUevent scratch_event;
    CUevent fence_events[MAX_FENCES]; /* a ring */
    uint64_t last_issued;
    uint64_t last_completed;
    _Atomic uint64_t deferred_wait; /* the last fence that the host has still to wait for */

    struct nonblocking_streams nonblocking;
    struct visible_work visible;
    struct visible_work host_copies; /* they matter only while the memory that they use exists */
    struct staging staging;
    struct block *cached; /* oldest first */
};

extern struct gpu gpus[MAX_GPUS];
extern atomic_int gpus_used;  /* no entry from here on has ever had a context */
extern atomic_int gpus_alive; /* entries that have one now */

/* Above 0 during a capture or a teardown, when our own calls would do harm. Whoever raises it then
 * finishes all deferred waits. */
extern atomic_int gpus_paused;

static inline bool gpus_are_several(void)
{
    return gpus_alive > 1;
}

static inline bool is_pending(const struct visible_work *work)
{
    return work->begun != work->waited_for;
}

static inline bool gpu_has_visible_work(const struct gpu *gpu)
{
    return is_pending(&gpu->visible) || is_pending(&gpu->host_copies);
}

/* In any context, since a stream may follow an event of another's. */
bool any_host_copy_is_pending(void);
bool any_host_work_is_pending(void);

/* Whether a reset has made a new context behind the same handle. */
bool gpu_was_replaced(const struct gpu *gpu);

/* NULL if the thread has none. */
CUcontext current_context(void);

/* Of the allocation that holds the address; 0 or NULL if there is none. */
uint64_t buffer_id(uintptr_t address);
CUcontext buffer_context(uintptr_t address);

#endif
