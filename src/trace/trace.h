/* The events of one process as they were observed, whichever tool recorded them.
 *
 * A reader makes a trace with trace_new(), pushes events in any order, and calls trace_finish(),
 * which sorts and links them. Nothing here is guessed: what has to be inferred is added later, by
 * model/complete.h, and carries a flag that says so.
 *
 * The trace owns its arrays and names; all else borrows, by index. Names are ids in `names`, and 0
 * if unknown. Times are nanoseconds. */
#ifndef WHYWAIT_TRACE_TRACE_H
#define WHYWAIT_TRACE_TRACE_H

#include <stdbool.h>

#include "api/api.h"
#include "api/hazards.h"
#include "base/error.h"
#include "base/names.h"
#include "trace/collective.h"
#include "trace/notice.h"
#include "trace/slice.h"
#include "trace/touches.h"

enum call_flag {
    CALL_UNFINISHED = 1 << 0, /* it had not returned when the trace ended */
    CALL_CAPTURED = 1 << 1,   /* it went into a graph being captured, and did not run */
    CALL_MAPPED = 1 << 2,     /* it allocated pinned memory for kernels to use in place */
    CALL_POOLED = 1 << 3,     /* it freed nothing: a null pointer, or memory from a pool */
    CALL_PINPOINTED = 1 << 4, /* whywait waited for its work; `result` is the outcome of that */

    /* It was made before this window, and stands for what it left. It is CALL_CAPTURED too. */
    CALL_EARLIER = 1 << 13,

    /* A launch that the GPU was not asked to time. An op of it is the model's estimate. */
    CALL_COUNTED = 1 << 15,

    /* If it failed, and the trace shows whether the program looked at that: */
    CALL_CHECKED = 1 << 11,
    CALL_UNCHECKED = 1 << 12,

    /* Set by trace_finish(), from what the driver reported: */
    CALL_QUEUE_FULL = 1 << 5, /* its stream's queue was full */
    CALL_LOADED = 1 << 6,     /* the driver loaded or compiled code in it */

    /* Set by the model, which infers them: */
    CALL_POLLED = 1 << 7,      /* it stands for a whole loop of queries */
    CALL_POLLED_MANY = 1 << 8, /* that loop asked about several streams or events */
    CALL_UNSEEN = 1 << 9,      /* it stands in for a launch that the trace lacks */
    CALL_LOCKED_OUT = 1 << 10, /* it waited for the driver's lock, which another thread held */
};

/* What a call works on. What is unknown is 0. */
struct operands {
    uint64_t object; /* its event, the memory that it allocates or frees, or a copy's host side */
    uint64_t bytes;
};

/* A CUDA call. Start from new_call(), which makes the indices NONE. */
struct call {
    int64_t start_ns, end_ns;
    union {
        uint32_t correlation; /* what its ops and marks refer to it by; 0 if nothing does */
        uint32_t first_op;    /* in its place after trace_finish(); see call_ops() */
    };
    uint32_t operands; /* 0 for none, as with launches, which are the bulk of a long trace */
    uint32_t stack;    /* the innermost frame, or 0 */
    uint32_t stream;   /* or NONE; taken from its ops if left so */
    uint32_t kernel;   /* or NONE; its op knows more, and replaces it */
    uint16_t name;     /* index in `call_names` */
    uint16_t thread;
    uint16_t context; /* taken from its stream, or its thread's last, if left NO_CONTEXT */
    uint16_t result;
    uint16_t flags;
    uint8_t direction; /* enum direction; taken from its ops or its name if left unknown */
    uint8_t memory;    /* enum memory of a copy's host side or a memset's target; likewise */
};
enum { NO_CONTEXT = UINT16_MAX };

enum op_kind { OP_KERNEL, OP_COPY, OP_MEMSET };

/* An operation that ran on a GPU. Readers leave out those whose times are unknown.
 *
 * A reader puts the correlation in `call`. trace_finish() replaces it with the call's index, or
 * with NONE if the trace lacks that call. The model then adds a stand-in for the missing call. */
struct op {
    int64_t start_ns, end_ns;
    uint64_t bytes;
    uint32_t call;
    uint32_t stream;                 /* or NONE, to take the call's */
    uint32_t kernel;                 /* or NONE */
    uint8_t kind, direction, memory; /* enum op_kind, and as in struct call */
    uint8_t peer;                    /* 1 + the id of a copy's other device; 0 if none is known */
};

/* What the host may care about in a graph whose launch was traced as a whole. */
enum graph_content {
    GRAPH_IS_WHOLE = 1 << 0,
    GRAPH_UPLOADS = 1 << 1,
    GRAPH_DOWNLOADS = 1 << 2,
    GRAPH_CALLS_HOST = 1 << 3,
    GRAPH_HOLDS_UNKNOWN = 1 << 4, /* it may do any of those, or print */
};

/* A kernel with the shape that it was launched in. What is unknown is 0. */
struct kernel {
    uint64_t local_total_bytes; /* that the context had set aside for all threads' stacks */
    uint32_t name;              /* mangled or not, as the source has it */
    uint32_t grid[3], block[3];
    uint32_t shared_bytes; /* per block, static and dynamic */
    uint32_t registers;    /* per thread */
    uint32_t prints;       /* whether it calls printf */

    /* The kernel's own limits, known for refused launches: */
    uint32_t max_threads, max_shared_bytes;

    /* If it stands for a whole graph: enum graph_content, and the number of kernels in that. */
    uint32_t graph_content, graph_kernels;

    int64_t first_run_ns; /* which may have been before this trace's part of the run */
};

/* The time of a kernel that the GPU did not time is the median of so many that it did. They
 * outvote two runs that were cold, or had to share the GPU. */
enum { LATEST_RUNS = 5 };

struct timed_run {
    uint32_t stack, kernel;
    int64_t ns;
};

typedef VEC(struct timed_run) timed_runs;

enum stream_kind {
    STREAM_UNKNOWN, /* ordered like STREAM_NON_BLOCKING, which has the fewest rules */
    STREAM_LEGACY,
    STREAM_BLOCKING,
    STREAM_NON_BLOCKING,
    STREAM_PER_THREAD,
};

/* A stream of one context. */
struct stream {
    uint32_t id; /* the number that profilers show, or NONE */
    uint16_t context;
    enum stream_kind kind;
};

struct context {
    uint32_t device; /* index in `devices` */
};

/* A GPU and its limits. What is unknown is 0. */
struct device {
    uint32_t id, name;
    uint32_t major, minor, sms;
    uint32_t threads_per_sm, blocks_per_sm, registers_per_sm, shared_bytes_per_sm;
    uint32_t threads_per_block, shared_bytes_per_block; /* the latter with opt-in */
    uint64_t memory_bytes;
    uint64_t identity;     /* the same in every process that uses it */
    bool reaches_pageable; /* kernels can use ordinary host memory, through HMM or ATS */
};

struct thread {
    int64_t id; /* as the operating system or the profiler numbers it */
    uint32_t name;
};

enum frame_kind { FRAME_NATIVE, FRAME_PYTHON, FRAME_OPERATOR /* such as aten::item */ };

enum frame_flag {
    FRAME_LINE_IS_FIRST = 1 << 0, /* `line` is the function's first, not the call's */
    FRAME_RETURNS_NOTHING = 1 << 1,
    FRAME_DROPS_RESULT = 1 << 2, /* of the function that it is calling */
    FRAME_IS_RANGE = 1 << 2,     /* a FRAME_OPERATOR that is an annotation or an NVTX range */
};

/* One frame of a stack, linked to its caller. Frame 0 is "no frame". */
struct frame {
    uint64_t offset; /* in `module`; it tells frames apart that have no line */
    uint32_t outer;  /* the caller's frame, which always has a lower index */
    uint32_t function, file, line, module;
    uint16_t kind, flags;
};

enum mark_kind { MARK_QUEUE_FULL, MARK_LOADING, MARK_TOOL /* the profiler's own work */ };

/* Something that the driver or the profiler says it spent time on. It belongs to the call with
 * that correlation or, if that is 0, to the thread's call at that time. */
struct mark {
    int64_t start_ns, end_ns;
    uint32_t correlation;
    uint32_t call; /* set by trace_finish(), or NONE */
    uint16_t thread;
    enum mark_kind kind;
};

/* An NVTX range or a framework's annotation. */
struct range {
    int64_t start_ns, end_ns;
    uint32_t name;
    uint16_t thread;
};

/* The program read a clock. Of many reads between two calls, only the first few and the last are
 * recorded. */
struct clock_read {
    int64_t at_ns;
    uint32_t function; /* its name */
    uint32_t stack;
    uint16_t thread;
    bool for_calendar; /* the value was turned into a date or a time of day */
    bool is_scripts;   /* Python code asked for the time; false if that is unknown */
};

/* Whether the program's code is seen to use a value; see trace_use(). */
enum use { USE_UNKNOWN, USE_NONE, USE_MADE };

/* What a thread is doing. Stored in traces: add at the end. */
enum host_state {
    HOST_UNKNOWN,
    HOST_RUNNING,
    HOST_PREEMPTED, /* it could run, and has no core */
    HOST_SLEEPING,  /* until a time has come */
    HOST_LOCK,      /* it waits for another thread: a lock, a condition, a join */
    HOST_GIL,
    HOST_IO,   /* on a file or a device */
    HOST_POLL, /* it waits for another process: a pipe, a socket, a child */
    HOST_STATE_COUNT
};

enum sample_flag { SAMPLE_IN_GC = 1 << 0 /* Python's collector was running on it */ };

/* What a thread was seen to do. A sampler's sample is an instant, whose start is its end. One that
 * an importer makes of an operator or a function covers the time in which that was the innermost.
 */
struct sample {
    int64_t start_ns, end_ns;
    uint32_t stack; /* or 0 */
    uint16_t thread;
    uint8_t state; /* enum host_state */
    uint8_t flags; /* enum sample_flag */
};

enum ending {
    ENDING_UNKNOWN, /* the trace is a window on a longer run, or does not say */
    ENDING_EXIT,
    ENDING_SIGNAL, /* or anything else that stopped the recorder unannounced */
};

/* What a trace is able to show. For example, without SHOWS_RESULTS every call has result 0, and
 * that does not mean that it succeeded. */
enum evidence {
    SHOWS_RESULTS = 1 << 0,   /* what each call returned */
    SHOWS_CLOCKS = 1 << 1,    /* the program's clock reads */
    SHOWS_ARGUMENTS = 1 << 2, /* the stream of every wait, the event of every record and wait */
    SHOWS_ADDRESSES = 1 << 3, /* of the memory that is allocated, freed and copied */
    SHOWS_SETTINGS = 1 << 4,  /* CUDA's environment variables */
    SHOWS_START = 1 << 5,     /* it begins before the first CUDA call */
};

struct call_name {
    uint32_t name; /* without suffixes */
    const struct api *api;
};

struct trace {
    struct names names;
    uint32_t path, tool; /* the file, and who wrote it: "whywait", "Nsight Systems 2025.3" */
    uint32_t command;
    bool has_more_words; /* the program had arguments that `command` leaves out */
    int64_t pid;
    int32_t rank;             /* or -1 */
    int32_t job_size;         /* or 0 */
    unsigned evidence;        /* enum evidence */
    int64_t start_ns, end_ns; /* trace_finish() widens them to hold all calls and ops */
    int64_t wall_start_ns;    /* CLOCK_REALTIME at time 0, or else the file's own clock */

    struct trace_slice slice;
    timed_runs earlier_runs; /* from before a slice, the latest first */

    enum ending ending;
    int64_t exit_ns;         /* when the program began to exit, or 0 if the trace does not say */
    int signal;              /* that stopped it, if known */
    int exit_status;         /* 0 if unknown */
    bool timed_out;          /* whywait sent that signal */
    bool was_interrupted;    /* it was told to stop, whether or not it died of that */
    int late_fault;          /* a fault that only whywait saw, after the program's last call */
    bool pinpointed;         /* whywait waited after each launch */
    bool was_fixed;          /* it ran under --fix */
    bool own_format;         /* whywait recorded it */
    bool waits_for_ranks;    /* or another library through which processes wait for each other */
    hazard_set hazards;      /* reasons for --fix to keep waits, which no call shows */
    unsigned library_kinds;  /* enum library_kind, of all that were loaded */
    int64_t recording_ns;    /* that the tool added to each call with a stack; 0 if unknown */
    int64_t counting_ns;     /* the same for a launch that was only counted */
    uint32_t why_incomplete; /* see trace_incomplete(); 0 if no reader has said so */
    uint64_t api_records, kernel_records, dropped_records; /* as counted in the file */
    uint32_t first_correlation, last_correlation;          /* in an imported file; else 0 */

    /* Events. */
    VEC(struct call) calls; /* finished: by start; no two of one thread overlap */
    VEC(struct op) ops;     /* finished: by call, then by start; those without one first */
    VEC(struct operands) operands;
    VEC(struct mark) marks;             /* finished: by start */
    VEC(struct range) ranges;           /* finished: by start */
    VEC(struct clock_read) reads;       /* finished: by time */
    VEC(struct sample) samples;         /* finished: by thread, then by time; none overlap */
    VEC(struct collective) collectives; /* finished: by start */
    VEC(uint32_t) settings;             /* "CUDA_NAME=value" */
    VEC(struct trace_notice) notices;

    struct map uses; /* enum use, by key_pair() of the arguments of trace_use() */
    struct touches touches;

    /* Tables that events refer to. Each entry stands once. */
    VEC(struct call_name) call_names;
    VEC(struct kernel) kernels;
    VEC(struct stream) streams;
    VEC(struct context) contexts;
    VEC(struct device) devices;
    VEC(struct thread) threads;
    VEC(struct frame) frames;
    VEC(struct communicator) communicators;

    /* For finding an entry of those tables, or a saved source line. */
    struct map call_name_index, kernel_index, stream_index, context_index, device_index,
        thread_index, frame_index, communicator_index, source_lines;
};

/* Takes each finished trace of a file, and must trace_close() it. False stops the reading. */
typedef bool trace_sink(struct trace *t, void *closure, struct error *err);

/* Building a trace. */

struct trace *trace_new(const char *path);
void trace_close(struct trace *t);
/* A new trace with a copy of this one's tables, and with its events, which this one loses. */
struct trace *trace_take_events(struct trace *t);

/* Each of these finds an entry or adds it, and returns its index. */
uint32_t trace_name(struct trace *t, const char *text);
uint16_t trace_call_name(struct trace *t, const char *name);
uint16_t trace_thread(struct trace *t, int64_t id);
uint32_t trace_device(struct trace *t, uint32_t id);
uint16_t trace_context(struct trace *t, uint32_t id, uint32_t device_id);
uint32_t trace_kernel(struct trace *t, const struct kernel *kernel);
uint32_t trace_frame(struct trace *t, struct frame frame);
/* `key` is whatever tells the context's streams apart. A new one has no id and no kind yet. */
uint32_t trace_stream(struct trace *t, uint16_t context, uint64_t key);

void trace_set_operands(struct trace *t, struct call *call, struct operands operands);
void trace_set_source(struct trace *t, uint32_t file, uint32_t line, const char *text);

/* Adds a sentence for the user on what the trace lacks, unless it is there already. */
void trace_notice(struct trace *t, enum notice_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The same, if the trace has lost some of what it was meant to hold: records, or its end. It then
 * gets no all-clear and passes no gate, for the first reason given. */
void trace_incomplete(struct trace *t, enum notice_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Makes start_ns 0, sorts the events, folds each call that lies inside another into that one, and
 * links ops and marks to their calls. Any values in the events are safe, so long as the indices are
 * ones that this trace gave out. */
void trace_finish(struct trace *t);

static inline struct call new_call(void)
{
    return (struct call){.stream = NONE, .kernel = NONE, .context = NO_CONTEXT};
}

/* Reading a finished trace. */

const char *trace_text(const struct trace *t, uint32_t name);
/* NULL if the variable was not set. */
const char *trace_setting(const struct trace *t, const char *variable);
/* NULL if the line was not saved. */
const char *trace_source(const struct trace *t, uint32_t file, uint32_t line);

/* With a `start` of 0: whether the result of the call at `stack` is read. Else both are stacks of
 * clock reads: whether the time at `start` is subtracted from that at `stack`. */
static inline enum use trace_use(const struct trace *t, uint32_t stack, uint32_t start)
{
    return map_get_or(&t->uses, key_pair(stack, start), USE_UNKNOWN);
}

static inline const struct api *call_api(const struct trace *t, const struct call *call)
{
    return t->call_names.at[call->name].api;
}

static inline enum api_kind call_kind(const struct trace *t, const struct call *call)
{
    return call_api(t, call)->kind;
}

static inline uint64_t call_object(const struct trace *t, const struct call *call)
{
    return t->operands.at[call->operands].object;
}

static inline uint64_t call_bytes(const struct trace *t, const struct call *call)
{
    return t->operands.at[call->operands].bytes;
}

/* 0 if it launches no kernel, or the name is unknown. */
static inline uint32_t call_kernel_name(const struct trace *t, const struct call *call)
{
    if (call->kernel == NONE)
        return 0;
    return t->kernels.at[call->kernel].name;
}

static inline const struct device *call_device(const struct trace *t, const struct call *call)
{
    return &t->devices.at[t->contexts.at[call->context].device];
}

/* The number of ops of call `index`, which begin at its first_op. */
static inline uint32_t call_ops(const struct trace *t, uint32_t index)
{
    const struct call *call = &t->calls.at[index];

    if (index + 1 == t->calls.count)
        return t->ops.count - call->first_op;
    return call[1].first_op - call->first_op;
}

/* The number of ops whose call the trace lacks. They are the first in `ops`. */
static inline uint32_t trace_ops_without_call(const struct trace *t)
{
    if (!t->calls.count)
        return t->ops.count;
    return t->calls.at[0].first_op;
}

#endif
