/* The layout of a .wwt file, as docs/trace-format.md specifies it. The recorder writes these
 * structs as they are, so they have no padding and no field ever moves. */
#ifndef WHYWAIT_WIRE_TRACE_FORMAT_H
#define WHYWAIT_WIRE_TRACE_FORMAT_H

#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

#define TRACE_MAGIC "WHYWAIT"
#define TRACE_SUFFIX ".wwt"
enum { TRACE_VERSION = 1, BLOCK_MAX_BYTES = 1 << 20, RECORD_MAX_BYTES = 1 << 14 };

/* Of a thread's clock reads between two calls, so many are recorded in full, and then the last. */
enum { READS_WITH_STACKS = 6 };

struct file_head {
    char magic[8];
    uint32_t version;
    uint32_t write_errno; /* set in place if the recording had to stop; a full disk allows that */
};

/* Followed by one zstd frame that holds whole records of one thread. */
struct block_head {
    uint32_t stored_bytes, bytes;
    uint32_t thread;
};

/* A reader skips kinds that it does not know. A body may be shorter than its struct, and the rest
 * is then zero. Bodies marked "text" are followed by NUL-separated texts. */
struct record_head {
    uint16_t kind, flags;
    uint32_t bytes; /* of the body */
};

enum record_kind {
    RECORD_PROCESS = 1, /* process_record; text: host, command */
    RECORD_SETTING,     /* text: CUDA_NAME=value */
    RECORD_NOTICE,      /* text: a sentence for the user */
    RECORD_NAME,        /* id_record; text */
    RECORD_THREAD,      /* text: the name of the block's thread */
    RECORD_CONTEXT,     /* context_record; text: the device's name */
    RECORD_MODULE,      /* module_record; text: path, build id in hexadecimal */
    RECORD_STACK,       /* stack_record; addresses, then ids of Python frames, 8 bytes each */
    RECORD_PYTHON,      /* python_record; text: file, function */
    RECORD_SHAPE,       /* shape_record */
    RECORD_PRINTER,     /* text: a kernel that calls printf */
    RECORD_CALL,        /* call_record */
    RECORD_OPEN_CALL,   /* open_call_record */
    RECORD_KERNEL,      /* op_record */
    RECORD_COPY,        /* op_record */
    RECORD_MEMSET,      /* op_record */
    RECORD_MARK,        /* mark_record */
    RECORD_RANGE,       /* range_record */
    RECORD_CLOCK,       /* clock_record */
    RECORD_CALENDAR,    /* the thread's last clock read became a date */
    RECORD_DROPPED,     /* count_record: so many more */
    RECORD_ALIVE,       /* time_record */
    RECORD_EXIT,        /* time_record: the program began to exit, or to exec */
    RECORD_LATE_FAULT,  /* count_record: the result code */
    /* Appended by whywait when the program has ended: */
    RECORD_OUTCOME, /* outcome_record */
    RECORD_SYMBOL,  /* symbol_record; text: function, file. Of inlined frames, innermost first */
    RECORD_SOURCE,  /* id_record: the line; text: file, the line's text */
    RECORD_SEALED,  /* the symbols are complete */
    RECORD_KIND_COUNT
};

enum record_flag {
    PROCESS_PINPOINTS = 1 << 0,
    PROCESS_SEES_CLOCKS = 1 << 1,
    NOTICE_IS_FATAL = 1 << 0, /* nothing could be recorded */
    NOTICE_IS_LAST = 1 << 1,  /* the program went on unrecorded */
    CALL_RECORD_PINPOINTED = 1 << 0,
    RANGE_OPENS = 1 << 0,
    OUTCOME_TIMED_OUT = 1 << 0,
    OUTCOME_INTERRUPTED = 1 << 1,
    SYMBOL_RETURNS_NOTHING = 1 << 0,
};

/* Ids of names, stacks, Python frames and shapes share one space, in which 0 is "none". An id may
 * be used in the file before it is defined. Times are CLOCK_MONOTONIC. */
struct id_record {
    uint32_t id;
};

struct time_record {
    int64_t at_ns;
};

struct count_record {
    uint64_t count;
};

struct process_record {
    int64_t start_ns;
    int32_t pid, rank;
};

struct context_record {
    uint32_t id, device;
    uint32_t major, minor, sms, threads_per_sm, blocks_per_sm, registers_per_sm;
    uint32_t shared_bytes_per_sm, threads_per_block, shared_bytes_per_block;
};

struct module_record {
    int64_t seen_ns;
    uint64_t bias, start, end;
};

struct stack_record {
    int64_t seen_ns;
    uint32_t id;
    uint16_t addresses, python_frames; /* each innermost first */
};

struct python_record {
    uint32_t id, line;
};

struct shape_record {
    uint64_t local_total_bytes;
    uint32_t id, name;
    uint32_t grid[3], block[3];
    uint32_t shared_bytes, registers, max_threads, max_shared_bytes;
};

/* The driver's special handles. The recorder writes one of these in place of stream 0. */
enum { HANDLE_LEGACY = 1, HANDLE_PER_THREAD = 2 };

struct call_record {
    int64_t start_ns, end_ns;
    uint64_t stream; /* the handle that it names or makes; 0 if it has none */
    uint32_t correlation, name, stack, context, result, shape;
    /* Launches end here. */
    uint64_t object; /* the event, the memory allocated or freed, or a copy's destination */
    uint64_t source;
    uint64_t bytes;
    uint64_t flags; /* the call's own argument of that name */
};

/* A call still under way at end_ns. A later record of the same start replaces it. */
struct open_call_record {
    struct call_record call;
    uint64_t thread;
};

struct op_record {
    int64_t start_ns, end_ns;
    uint32_t correlation, context, stream, shape;
    /* Kernels end here. */
    uint64_t bytes;
    uint32_t direction, memory; /* as in api/api.h */
};

enum mark_record_kind { MARK_RECORD_QUEUE_FULL = 1, MARK_RECORD_LOADING, MARK_RECORD_TOOL };

struct mark_record {
    int64_t start_ns, end_ns;
    uint32_t kind, correlation;
};

/* With `handle` 0 the thread's ranges of one domain nest; else that pairs a start with its end. */
struct range_record {
    int64_t at_ns;
    uint64_t handle;
    uint32_t domain, name;
};

struct clock_record {
    int64_t at_ns;
    uint32_t function, stack;
};

struct outcome_record {
    int64_t at_ns;
    int32_t status, signal;
};

struct symbol_record {
    uint64_t offset;
    uint32_t module, line; /* modules are numbered in the order of the file */
};

_Static_assert(sizeof(struct file_head) == 16 && sizeof(struct block_head) == 12 &&
                   sizeof(struct record_head) == 8 && sizeof(struct shape_record) == 56 &&
                   sizeof(struct call_record) == 80 && sizeof(struct op_record) == 48,
               "on-disk layout");

#endif
