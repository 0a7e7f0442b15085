/* The calls through which a process meets other ranks. Part of trace.h. */
#ifndef WHYWAIT_TRACE_COLLECTIVE_H
#define WHYWAIT_TRACE_COLLECTIVE_H

#include "wire/collectives.h"

/* Beside those of enum collective_flag. */
enum {
    COLLECTIVE_UNFINISHED = 1 << 6, /* its call had not returned when the trace ended */
    COLLECTIVE_IS_KERNEL = 1 << 7,  /* its times are those of its kernel, and not of a call */
};

/* A collective, a message, or a wait for either. Those of one call have the same times. What is
 * unknown is 0. */
struct collective {
    int64_t start_ns, end_ns;
    uint64_t bytes;
    uint64_t request;      /* ties a wait to what was posted */
    uint32_t communicator; /* or NONE */
    uint32_t sequence;     /* as in struct collective_record */
    int32_t peer;          /* or NO_PEER */
    uint32_t name, stack;
    uint16_t thread;
    uint8_t kind, flags;
};

struct communicator {
    uint64_t id;    /* the same in all its members */
    int32_t size;   /* or 0 */
    int32_t member; /* this process's number in it, or NO_PEER */
    bool is_shared; /* several communicators of this process have this id */
};

struct trace;

/* Finds it or adds it. NONE for the id 0. */
uint32_t trace_communicator(struct trace *t, uint64_t id);
void trace_describe_communicator(struct trace *t, uint64_t id, int32_t size, int32_t member);

/* For trace_finish(). */
void trace_sort_collectives(struct trace *t);

/* The kind that a name such as "ncclDevKernel_AllReduce_Sum" or "_allgather_base" stands for. */
enum collective_kind collective_kind_named(const char *name);

#endif
