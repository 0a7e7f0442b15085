/* What a wait can be needed for. needs.h finds that out. */
#ifndef WHYWAIT_MODEL_NEED_H
#define WHYWAIT_MODEL_NEED_H

#include "model/account.h"

/* Why a wait must stay. Where its work gives several reasons, the first of them is named. */
enum need {
    NEED_NONE,
    NEED_DOWNLOAD,
    NEED_UPLOAD, /* the host may overwrite the pinned source next */
    NEED_SHARED_MEMORY,
    NEED_PEER,
    NEED_HOST_FUNCTION,
    NEED_PRINTF,
    NEED_ORDER, /* work on another stream follows, and may touch the same memory */
    NEED_TIMER,
    NEED_LAST, /* no later wait would deliver the results */

    /* It is unknown whether these are needed, and so they stay. */
    NEED_STORED_ADDRESS, /* as for REACH_STORED, and so on */
    NEED_PAGEABLE_ACCESS,
    NEED_UNREAD_ARGUMENTS,
    NEED_UNREAD_WORK, /* a graph, or another task of a stream, whose effects the trace lacks */
    NEED_LISTENER,    /* the host may tell a kernel that runs on to use the results */
    NEED_MPI,         /* it may read the device's memory without a call of CUDA's */
    NEED_EVENT_TIMER, /* the trace would not show the reading of the events before it */
    NEED_UNKNOWN,     /* the trace lacks what it waited for */

    /* Only timers rely on its line, and in few rounds. Any other need outweighs this one. */
    NEED_RARE_TIMER,
};

struct needs {
    struct account account;
    uint8_t *of_call;     /* enum need */
    uint32_t *covered_by; /* by node: the first call that waited for it, or NONE */

    /* By wait that is needed for only a part of its work: the last node of that part. */
    struct map enough;
    /* By wait that nothing but a timer relies on: that timer's clock read. */
    struct map only_timer;
};

static inline bool need_is_unknown(enum need need)
{
    return need >= NEED_STORED_ADDRESS && need <= NEED_UNKNOWN;
}

/* Whether it is, or may be, for memory that kernels and others use in place. */
static inline bool need_is_of_memory(enum need need)
{
    return need == NEED_SHARED_MEMORY || need == NEED_PEER ||
           (need >= NEED_STORED_ADDRESS && need <= NEED_UNREAD_ARGUMENTS);
}

/* A thread cannot rely on another's wait, which may come later in the next run. So work is covered
 * for each thread by itself, with this bit. Threads that are 64 apart count as one. */
static inline uint64_t thread_bit(const struct model *m, uint32_t call)
{
    return UINT64_C(1) << model_call(m, call)->thread % 64;
}

#endif
