/* The account of memory: each allocation's kind, range and lifetime, and what each piece of work
 * can reach. docs/internals/memory.md gives the argument. */
#ifndef WHYWAIT_MODEL_ACCOUNT_H
#define WHYWAIT_MODEL_ACCOUNT_H

#include "model/work.h"

struct allocation {
    uint64_t start, bytes;
    uint32_t call;          /* that made it */
    uint8_t memory;         /* enum memory */
    bool is_exported;       /* to another process */
    bool is_written_by_gpu; /* on the host, and work may write it after its call has returned */
    bool is_freed;
};

/* What work can reach that others see too: the host, or another process. */
enum reach {
    REACH_NOTHING,
    REACH_HOST,     /* it is handed pinned or managed memory */
    REACH_PEER,     /* it is handed memory that another process has */
    REACH_STORED,   /* the address of such memory may be stored where it can read it */
    REACH_PAGEABLE, /* it may have an address of ordinary host memory, and the device reaches that
                     */
    REACH_UNREAD,   /* there is such memory, and the trace lacks what the work is handed */
};

/* Whether a kernel of this reach may take an address from the host while it runs. */
static inline bool reach_may_hear_host(enum reach reach)
{
    return reach == REACH_HOST || reach == REACH_STORED;
}

/* Work of different families has no byte in common. This one is related to all. */
enum { FAMILY_ANY = 0 };

/* That of a copy or a memset whose memory is in FAMILY_ANY. It follows no address, so unlike a
 * kernel it reaches no other family from there. */
#define FAMILY_HOLDERS (NONE - 2)

/* A kernel was handed an address in an allocation. */
struct handing {
    uint32_t call, allocation;
};

struct account {
    VEC(struct allocation) allocations; /* by the time of their making */
    VEC(struct handing) handed;         /* in the driver's order; none if there is one stream */
    uint8_t *reach;                     /* by call: enum reach */
    uint32_t *family;                   /* by call, or NONE if it touches no memory */
    uint32_t *allocation_of;            /* by call: a copy's device side, or NONE */
    uint32_t *host_allocation_of;       /* by call: a copy's pinned side, or NONE */

    /* The calls that may give work an address of the host's memory, as keys. Of those between two
     * allocations or frees of such memory, it has only the first. */
    struct map exposing;
};

struct account account_find(const struct model *m);
void account_free(struct account *account);

/* Never NULL. */
const struct touch *call_touch(const struct trace *t, uint32_t call);

/* The address of an upload's or a download's side on the device, or on the host; 0 if unknown. */
uint64_t copy_device_side(const struct trace *t, uint32_t call);
uint64_t copy_host_side(const struct trace *t, uint32_t call);

#endif
