/* What each CUDA call does and when it holds the host. Injected code uses this too. */
#ifndef WHYWAIT_API_API_H
#define WHYWAIT_API_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum api_kind {
    API_OTHER,   /* in no row: it is recorded, and only evidence can make it a wait */
    API_TRIVIAL, /* returns at once and orders nothing; the recorder skips it */
    API_INIT,
    API_TEARDOWN,
    API_LOAD,
    API_CONFIGURE,
    API_LAUNCH,
    API_GRAPH_LAUNCH,
    API_HOST_FUNCTION,
    API_COPY,
    API_MEMSET,
    API_STREAM_TASK, /* takes its turn in a stream, and leaves no GPU record */
    API_ALLOC,
    API_FREE,
    API_POOL_ALLOC,
    API_POOL_FREE,
    API_SHARE, /* lets the GPU or another process see memory without a copy */
    API_SYNC_DEVICE,
    API_SYNC_STREAM,
    API_SYNC_EVENT,
    API_QUERY_STREAM,
    API_QUERY_EVENT,
    API_EVENT_RECORD,
    API_EVENT_ELAPSED,
    API_STREAM_WAIT,
    API_STREAM_CREATE,
    API_CAPTURE_BEGIN,
    API_CAPTURE_END,
    API_PROFILER_START,
    API_PROFILER_STOP,
    API_KIND_COUNT
};

/* Stored in traces: add at the end. */
enum memory { MEMORY_UNKNOWN, MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_DEVICE, MEMORY_MANAGED };
enum direction { COPY_UNKNOWN, COPY_H2D, COPY_D2H, COPY_D2D, COPY_H2H };

struct api {
    const char *names; /* the runtime's first; separated by spaces; `*` stands for any letters */
    enum api_kind kind;
    bool async;               /* a copy or memset that takes a stream */
    enum memory memory;       /* what it allocates or frees */
    enum direction direction; /* where the name tells it */
};

/* Never NULL. Suffixes such as _v2, _v7000 and _ptsz are ignored. */
const struct api *api_find(const char *name);
/* The length of `name` without those suffixes. */
size_t api_stem(const char *name);
/* Whether stream 0 means the calling thread's own default stream. */
bool api_is_per_thread(const char *name);

/* Whether the call puts something into a stream. */
static inline bool api_enqueues(enum api_kind kind)
{
    return kind == API_LAUNCH || kind == API_GRAPH_LAUNCH || kind == API_HOST_FUNCTION ||
           kind == API_COPY || kind == API_MEMSET || kind == API_STREAM_TASK ||
           kind == API_EVENT_RECORD || kind == API_STREAM_WAIT;
}

static inline bool api_is_explicit_wait(enum api_kind kind)
{
    return kind == API_SYNC_DEVICE || kind == API_SYNC_STREAM || kind == API_SYNC_EVENT;
}

static inline bool api_is_query(enum api_kind kind)
{
    return kind == API_QUERY_STREAM || kind == API_QUERY_EVENT;
}

/* Whether, while it waits, it keeps other threads out of its context. */
static inline bool api_may_hold_lock(enum api_kind kind)
{
    return kind == API_FREE || kind == API_COPY || kind == API_MEMSET;
}

/* When and why calls of this row hold the host, in a sentence or two. */
const char *api_behaviour(const struct api *api);

/* What a call waits for before it returns. */
enum wait_scope {
    WAIT_NOTHING,
    WAIT_STREAM, /* earlier work in its stream, and whatever that work waits for */
    WAIT_OWN,    /* that, and its own transfer */
    WAIT_EVENT,
    WAIT_DEVICE, /* all earlier work of the context */
};

/* The facts about one call on which its waiting depends. */
struct api_use {
    enum direction direction;
    enum memory memory; /* of a copy's host side, a memset's target, or what is freed */
    uint64_t bytes;
    bool frees_nothing; /* a null pointer, or memory from a stream-ordered pool */
};

/* `staging_bytes` is the largest pageable upload that an Async copy takes without waiting. */
enum wait_scope api_waits_for(const struct api *api, const struct api_use *use,
                              uint64_t staging_bytes);

/* A host that pauses longer between two queries is not polling, but working. */
enum { POLL_PAUSE_NS = 2000000 };

/* Result codes. The runtime and the driver give these the same numbers. */
enum {
    RESULT_INVALID_VALUE = 1,
    RESULT_NO_CODE_FOR_GPU = 209,
    RESULT_NOT_READY = 600,
    RESULT_OUT_OF_RESOURCES = 701,
};

struct api_result {
    int code;
    bool fault; /* raised by a kernel, and returned by every call from then on */
    const char *name, *meaning;
};

/* NULL for a code that has no row. */
const struct api_result *api_result(int code);
bool api_is_fault(int code);

#endif
