/* The one policy on when --fix may remove a wait. The injected library asks it with the facts of
 * the running process, and the report with the facts of a trace, so the two cannot disagree.
 * docs/internals/fix.md has the argument for safety. */
#ifndef WHYWAIT_API_HAZARDS_H
#define WHYWAIT_API_HAZARDS_H

#include "api/calls.h"

/* The largest upload that --fix makes Async: half of what an H100 stages without waiting. A driver
 * that stages less waits in the Async copy. */
enum { FIX_UPLOAD_BYTES = 1 << 20 };

/* From pinned memory it first copies the bytes aside. Up to here that takes less than the shortest
 * wait that it removes; beyond, the GPU fetches them much faster by itself. */
enum { FIX_PINNED_UPLOAD_BYTES = 64 << 10 };

/* The largest upload that goes through the queue. Copying more aside takes longer than the round
 * trip that it saves. */
enum { FIX_QUEUED_UPLOAD_BYTES = 256 << 10 };

/* The queue gains only from so many calls in a row on: the program waits for the first ones as it
 * would have for the driver. On an H100, four launches and a read-back gain nothing, and six 13%.
 */
enum { FIX_UNGAINFUL_CALLS = 5 };

/* Why a wait is kept: its name, its word in the JSON, and what completes "kept, because".
 * Where several apply, the last is the one reported. */
/* clang-format off */
#define KEEP_REASONS(X) \
    /* The host could see that work is unfinished. A user can vouch that it does not look. */ \
    X(PINNED, "pinned", "the GPU's work may reach pinned or mapped memory") \
    X(MANAGED, "managed", "the GPU's work may reach managed memory") \
    X(PAGEABLE_ACCESS, "pageable-access", "the GPU's work may reach ordinary host memory") \
    X(SHARED, "shared", "memory or events are shared with another process or API") \
    X(LIBRARY, "library", "a library that reaches GPU memory by itself may be at work") \
    X(PEERS, "peers", "one context can reach another's memory") \
    X(HOST_WORK, "host-function", \
      "a host function or other work that involves the host may be pending") \
    X(PRINTS, "prints", "a kernel that prints may be pending") \
    X(UNREAD_CODE, "unread-code", "a kernel whose code could not be read may be pending") \
    /* The fix cannot be applied, whatever the user vouches for. */ \
    X(CAPTURE, "capture", "a graph was being captured, or a context destroyed") \
    X(LIMIT, "limit", "the cap on what is held back was reached") \
    X(LARGE, "large", "the copy is larger than 1 MiB, or than 64 KiB from pinned memory") \
    X(OTHER_CONTEXT, "other-context", "the memory may be in use in another context") \
    X(THREADS, "threads", "the program has several threads") \
    X(EXITING, "exiting", "the program was exiting") \
    X(UNKNOWN_CALL, "unknown-call", "the program made a call that whywait does not know") \
    X(DRIVER, "driver", "the driver refused a call that the remedy needs (CUDA 12.5 has them all)") \
    X(NO_FIX, "no-fix", "--fix leaves calls of this kind alone")
/* clang-format on */

#define AS_KEEP_REASON(name, word, sentence) KEEP_##name,
enum keep_reason { KEEP_NONE, KEEP_REASONS(AS_KEEP_REASON) KEEP_REASON_COUNT };
#undef AS_KEEP_REASON

/* Both are NULL for KEEP_NONE. */
const char *keep_reason_word(enum keep_reason reason);
const char *keep_reason_sentence(enum keep_reason reason);

/* A set of reasons. KEEP_NONE may be in it, and means nothing. */
typedef uint32_t hazard_set;
#define HAZARD(reason) ((hazard_set)1 << (reason))
_Static_assert(KEEP_REASON_COUNT <= 32, "a hazard_set has a bit for each reason");

/* What became of a wait, in the order of a report. */
enum wait_outcome {
    WAIT_REMOVED,
    WAIT_VOUCHED, /* removed on the user's word */
    WAIT_KEPT,
    WAIT_FINISHED_LATER, /* a later call had to finish a removed wait */
    WAIT_OUTCOME_COUNT
};

/* All that decides about one wait. */
struct wait_facts {
    /* The call. */
    const struct api *api;
    enum direction direction; /* of a copy */
    enum memory memory;       /* what is freed, or the source of an upload */
    uint64_t bytes;
    bool in_other_context; /* the device memory or the stream is not the current context's */
    bool is_vouched;

    /* The process. The counts include the block that the call frees. */
    int64_t pinned_blocks;
    int64_t managed_blocks;
    bool work_reaches_host; /* it may have an address of the host's, or such a copy is pending */
    bool has_several_contexts;
    bool has_mappings;  /* it has called cuMemSetAccess or cuMemPoolSetAccess */
    hazard_set hazards; /* those that last, and those of work that is still pending */

    /* The device. */
    bool reaches_pageable; /* through HMM or ATS */
    uint64_t device_bytes; /* 0 if unknown */

    /* For tests, which show that each rule is needed by switching it off. */
    hazard_set ignored;
};

struct wait_verdict {
    enum wait_outcome outcome; /* removed, vouched or kept */
    enum keep_reason reason;   /* if kept */
    bool can_vouch;            /* it is kept, and --vouch would remove it */
};

/* A pure function of the facts. */
struct wait_verdict hazards_decide(const struct wait_facts *facts);

static inline struct wait_verdict verdict_keep(enum keep_reason reason)
{
    return (struct wait_verdict){.outcome = WAIT_KEPT, .reason = reason};
}

/* Whether a freed block may go to the cache, after a wait if that is kept. */
bool verdict_allows_caching(struct wait_verdict verdict);
/* The most that the cache holds of device or of pinned memory, for one context. */
uint64_t cache_limit_bytes(enum memory memory, uint64_t device_bytes);

/* The hazard that lasts from this call on, or KEEP_NONE. */
enum keep_reason hazard_of_call(const struct api *api);
/* The hazard that lasts once the program has set up a pool or a mapping of this memory. */
enum keep_reason hazard_of_memory(enum memory memory);

/* How a library comes to reach the GPU's memory by itself. Each is a bit, for sets of them. */
enum library_kind {
    LIBRARY_HARMLESS = 0,
    LIBRARY_ASKS_DRIVER = 1 << 0, /* it first asks the driver about the memory, as MPI must */
    LIBRARY_ASKS_KERNEL = 1 << 1, /* it takes any address to a kernel module, as verbs does */
    LIBRARY_HIDES_WORK = 1 << 2,  /* it puts work into streams through private interfaces */
};

enum library_kind library_kind_of(const char *path);
/* Whether the loaded libraries raise KEEP_LIBRARY. `has_asked`: with such a library loaded, the
 * driver has been asked about an address on the device. */
bool libraries_are_hazard(unsigned kinds, bool has_asked);

#endif
