/* What each CUDA call does, when it holds the host, and what its result means. Injected code uses
 * this too, so all of api/ needs only libc, and allocates nothing. */
#ifndef WHYWAIT_API_API_H
#define WHYWAIT_API_API_H

#include "api/calls.h"

/* Whether the call puts something into a stream. */
static inline bool api_enqueues(enum api_kind kind)
{
    return kind == API_LAUNCH || kind == API_GRAPH_LAUNCH || kind == API_HOST_FUNCTION ||
           kind == API_COPY || kind == API_MEMSET || kind == API_STREAM_TASK ||
           kind == API_EVENT_RECORD || kind == API_STREAM_WAIT;
}

/* Whether it records or awaits an event for a whole context, as cuCtxRecordEvent does. */
static inline bool api_is_context_event(const struct api *api)
{
    return api->follows_context != api->precedes_context;
}

static inline bool api_records_event(const struct api *api)
{
    return api->kind == API_EVENT_RECORD || (api_is_context_event(api) && api->follows_context);
}

/* Whether it makes later GPU work wait for an event. */
static inline bool api_orders_after_event(const struct api *api)
{
    return api->kind == API_STREAM_WAIT || (api_is_context_event(api) && api->precedes_context);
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

/* A host that pauses longer than this between two queries is not polling, but working. A loop that
 * sleeps for a millisecond between its queries stays below it. */
enum { POLL_PAUSE_NS = 2000000 };

/* Result codes. The runtime and the driver give these the same numbers. */
enum {
    RESULT_INVALID_VALUE = 1,
    RESULT_SHUTTING_DOWN = 4, /* for a call from a static destructor */
    RESULT_NO_CODE_FOR_GPU = 209,
    RESULT_NOT_READY = 600,
    RESULT_OUT_OF_RESOURCES = 701,
};

struct api_result {
    int code;
    bool fault; /* raised by a kernel, and returned by every call from then on */
    const char *name;
    const char *meaning; /* NULL where it depends on the launch */
};

/* NULL for a code that has no row. */
const struct api_result *api_result(int code);
bool api_is_fault(int code);

#endif
