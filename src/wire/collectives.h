/* The operations through which ranks meet. Messages between two ranks count as collectives too. */
#ifndef WHYWAIT_WIRE_COLLECTIVES_H
#define WHYWAIT_WIRE_COLLECTIVES_H

#include <stdbool.h>
#include <stdint.h>

/* Stored in traces: add at the end. */
enum collective_kind {
    COLLECTIVE_OTHER,
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_ALL_TO_ALL,
    COLLECTIVE_BARRIER,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_SCATTER,
    COLLECTIVE_REDUCE,
    COLLECTIVE_GATHER,
    COLLECTIVE_SEND,
    COLLECTIVE_RECEIVE,
    COLLECTIVE_WAIT, /* for an operation that was posted earlier */
    COLLECTIVE_KIND_COUNT
};

/* Stored in traces, as the flags of a collective's record. */
enum collective_flag {
    COLLECTIVE_ON_GPU = 1 << 0, /* the call only enqueues it, and a kernel does the work */
    COLLECTIVE_POSTED = 1 << 1, /* the call only starts it, and a COLLECTIVE_WAIT may follow */
};

/* In place of a rank. */
enum { NO_PEER = -1 };

/* RECORD_COMMUNICATOR: a group of ranks, and this process's place in it. */
struct communicator_record {
    uint64_t id; /* the same in all its members */
    int32_t size, member;
};

/* RECORD_COLLECTIVE: the thread enters a call. One call may make several of these, all with the
 * same time. RECORD_COLLECTIVE_END follows when it returns. */
struct collective_record {
    int64_t at_ns;
    uint64_t communicator; /* 0 if unknown */
    uint64_t bytes;
    uint64_t request; /* of a wait: what it waits for */

    /* From 1, or 0 if unknown. A message counts among those with its peer and direction, and all
     * else among the communicator's other collectives. */
    uint32_t sequence;
    int32_t peer; /* or the root; as the communicator numbers its members */
    uint32_t name, stack;
    uint32_t kind;
    uint32_t unused;
};

/* RECORD_COLLECTIVE_END: the thread has left that call. */
struct collective_end_record {
    int64_t at_ns;
    uint64_t request; /* that it has posted, or 0 */
};

_Static_assert(sizeof(struct communicator_record) == 16 && sizeof(struct collective_record) == 56,
               "on-disk layout");

static inline bool is_message(enum collective_kind kind)
{
    return kind == COLLECTIVE_SEND || kind == COLLECTIVE_RECEIVE;
}

#endif
