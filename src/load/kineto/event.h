/* One element of a PyTorch trace's `traceEvents`. */
#ifndef WHYWAIT_LOAD_KINETO_EVENT_H
#define WHYWAIT_LOAD_KINETO_EVENT_H

#include "api/calls.h"
#include "base/json_token.h"

enum { TAG_BYTES = 32 };

/* What merging tools add to each event of a rank, such as "[TP03]". It stands after the event's
 * name or before its pid. "" if there is none. */
struct rank_tag {
    char text[TAG_BYTES];
};
#include "load/kineto/collectives.h"

/* The values of "ph" that matter. A complete event is one with a start and a duration. */
enum { PHASE_NONE = 0, PHASE_COMPLETE = 'X', PHASE_METADATA = 'M' };

/* From "cat". */
enum event_category {
    CATEGORY_UNUSED,
    CATEGORY_CALL,
    CATEGORY_KERNEL,
    CATEGORY_COPY,
    CATEGORY_MEMSET,
    CATEGORY_SYNC, /* the stream and event that a call waited for */
    CATEGORY_OVERHEAD,
    CATEGORY_ANNOTATION,
    CATEGORY_PYTHON_FUNCTION,
    CATEGORY_OPERATOR,
    CATEGORY_CAPTURE,  /* the time for which the profiler ran */
    CATEGORY_COUNTERS, /* hardware counters, which take the place of the GPU's timeline */
    CATEGORY_COUNT
};

/* A time that is absent, is no number, or is out of range. */
#define NO_TIME INT64_MIN
enum { NO_ID = -1 };

/* What is absent is 0 or "", unless said otherwise. The texts have a NUL after them. */
struct kineto_event {
    char phase;
    enum event_category category;
    struct json_token name;
    int64_t start_ns, duration_ns; /* or NO_TIME */
    int64_t pid, tid;
    struct rank_tag tag;

    /* From its "args": */
    struct json_token args_name, call_stack;
    int64_t correlation;
    int64_t cbid;                   /* CUPTI's number for the function that was called */
    int64_t external_id, python_id; /* these count operators and functions as they start */
    int64_t device, stream;         /* or NO_ID */
    int64_t context;
    int64_t bytes;
    int64_t from_device, to_device; /* of a copy between peers, or NO_ID */
    enum direction direction;
    enum memory from_memory, to_memory;
    int64_t grid[3], block[3], registers, shared_bytes;
    int64_t record_stream, record_correlation; /* of the cudaEventRecord awaited, or NO_ID */
    struct collective_args collective;
};

#endif
