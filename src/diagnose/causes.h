/* The causes. Each has a file in causes/, with its row, its detector, its evidence and its words.
 * The diagnosis, `whywait explain` and docs/causes.md all draw on those rows. */
#ifndef WHYWAIT_DIAGNOSE_CAUSES_H
#define WHYWAIT_DIAGNOSE_CAUSES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "api/api.h"
#include "frames/library.h"
#include "model/segment.h"

/* In the order of docs/causes.md, which is also the order in which detectors of one phase run. */
#define CAUSES(X)                           \
    X(FREE, free)                           \
    X(READBACK, readback)                   \
    X(BLOCKING_COPY, blocking_copy)         \
    X(PAGEABLE_COPY, pageable_copy)         \
    X(NEEDLESS_SYNC, needless_sync)         \
    X(WIDE_SYNC, wide_sync)                 \
    X(SYNC, sync)                           \
    X(LAUNCH_BLOCKING, launch_blocking)     \
    X(QUEUE_FULL, queue_full)               \
    X(FIRST_CALL, first_call)               \
    X(MODULE_LOAD, module_load)             \
    X(RECONFIGURE, reconfigure)             \
    X(SLOW_ALLOC, slow_alloc)               \
    X(DEFAULT_STREAM, default_stream)       \
    X(UNEXPLAINED, unexplained)             \
    X(LAUNCH_BOUND, launch_bound)           \
    X(INPUT_BOUND, input_bound)             \
    X(GC_PAUSE, gc_pause)                   \
    X(COMPILE, compile)                     \
    X(HOST_CODE, host_code)                 \
    X(SLOW_CALL, slow_call)                 \
    X(REPEATED_COPY, repeated_copy)         \
    X(SLOW_COPY, slow_copy)                 \
    X(PAGE_FAULT, page_fault)               \
    X(SERIALIZED, serialized)               \
    X(RACE, race)                           \
    X(STRAGGLER, straggler)                 \
    X(COMMUNICATION, communication)         \
    X(SHARED_GPU, shared_gpu)               \
    X(LAUNCH_FAILED, launch_failed)         \
    X(CALL_FAILED, call_failed)             \
    X(DEVICE_FAULT, device_fault)           \
    X(EXIT_PENDING, exit_pending)           \
    X(HANG, hang)                           \
    X(TIMER_MISSES_WORK, timer_misses_work) \
    X(NARROW_LAUNCH, narrow_launch)         \
    X(NO_WAIT_VIOLATED, no_wait_violated)

#define AS_ENUM(id, name) CAUSE_##id,
enum cause { CAUSES(AS_ENUM) CAUSE_COUNT };
#undef AS_ENUM

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR, SEVERITY_COUNT };

/* How the rest of whywait is to treat a cause. */
enum cause_trait {
    /* It shows in every run, whatever the timing, so `whywait diff` compares even its notes. */
    TRAIT_IS_STEADY = 1 << 0,
    /* Where a trace has no stacks, each kernel has a finding of its own. */
    TRAIT_PER_KERNEL = 1 << 1,
    /* A picture of it shows the call's work on the GPU, rather than the call. */
    TRAIT_SHOWS_WORK = 1 << 2,
    /* Its time is lost by other streams, while the host goes on. */
    TRAIT_DELAYS_STREAMS = 1 << 3,
    /* It is the program's even if it shows in a call that --fix made. */
    TRAIT_IN_ANY_CALL = 1 << 4,
    /* Its calls cost time even when they wait for nothing. */
    TRAIT_COSTS_WHEN_IDLE = 1 << 5,
    /* Its fix only lets the host run ahead of a busy GPU, and so uncovers no other wait. */
    TRAIT_HIDES_NO_WAIT = 1 << 6,
    /* A library's advice applies although no saving is promised. */
    TRAIT_ALWAYS_ADVISED = 1 << 7,
    /* It is shown without --all if its kernel is what the longest wait was for. */
    TRAIT_EXPLAINS_WAIT = 1 << 8,
    /* The host loses all of its calls' time, and not only the part spent waiting for the GPU. */
    TRAIT_LOSES_WHOLE_CALL = 1 << 9,
    /* The GPU waits for the host, between calls. Its fix is rated alone, and joins no other. */
    TRAIT_IS_IDLING = 1 << 10,
    /* Whether its time can go is unknown, so it stays a note, and out of the headline's saving. */
    TRAIT_HAS_NO_REMEDY = 1 << 11,
    /* Its words can tell what --fix would gain; see queue_advice.h. */
    TRAIT_ADVISES_QUEUE = 1 << 12,
};

/* The colour of a cause's waits on the page. Causes of one family share it. */
enum cause_colour {
    COLOUR_SYNC,
    COLOUR_FREE,
    COLOUR_READBACK,
    COLOUR_COPY,
    COLOUR_NEEDLESS,
    COLOUR_LAUNCH,
    COLOUR_DRIVER,
    COLOUR_START,
    COLOUR_FAILURE,
    COLOUR_INPUT,
    COLOUR_RUNTIME, /* of the language: collecting and compiling */
    COLOUR_HOST,
    COLOUR_RANKS,
};

/* When a detector runs. A call belongs to the first cause that claims it. */
enum phase {
    PHASE_BEFORE_WAITS,
    PHASE_AFTER_WAITS,
    PHASE_AFTER_HIDDEN_WAITS, /* it is known which calls would wait once others are fixed */
    PHASE_AFTER_IDLE_TIME,    /* each idle moment of the GPU has its cause */
};

struct diagnosis;
struct finding;
struct group;
struct host_wait;
struct words;

/* For `calls` below. */
#define CALLS(kind) (UINT64_C(1) << API_##kind)
#define EXPLICIT_WAITS (CALLS(SYNC_DEVICE) | CALLS(SYNC_STREAM) | CALLS(SYNC_EVENT))
_Static_assert(API_KIND_COUNT <= 64, "a bit for each");

/* A cause's row. Of its functions only `word` is required. */
struct cause_info {
    const char *name;
    enum severity min_severity; /* a large saving raises a note to a warning */
    unsigned traits;            /* enum cause_trait */
    enum topic topic;           /* of the libraries' advice, or 0 */

    /* For the page: */
    enum cause_colour colour;
    const char *verb; /* on its bars, in place of "waits" in "cudaFree waits 20 ms"; or NULL */

    /* For `whywait explain`: */
    uint64_t calls; /* the kinds of call that can have this cause */
    const char *why;
    const char *fix;
    const char *before, *after; /* a few lines of code, or NULL */

    /* Is offered each call that may wait for the GPU, and says whether this is its cause. If so, it
     * fills in the rest of `wait`. */
    bool (*claim_wait)(const struct diagnosis *d, struct host_wait *wait);
    /* Looks through the trace by itself, and calls add_occurrence(). */
    void (*detect)(struct diagnosis *d);
    enum phase phase;
    enum segment_kind segments; /* in which the GPU's idle time is this cause's, or 0 */
    int min_idle_percent;       /* of the span, if a finding takes more than any notable idling */

    /* The evidence is a struct of the cause's own, at f->evidence. It starts as zero, and holds no
     * index into the trace: see finding_keep() for what it may point to. */
    size_t evidence_size;
    /* Fills the evidence, and corrects whatever else in the finding differs from the usual. */
    void (*gather)(const struct diagnosis *d, const struct group *g, struct finding *f);
    /* A job's finding is that of the process in which it is worst, with the counts summed. This
     * adds what must not be lost of another process's evidence. Order makes no difference. */
    void (*merge)(struct finding *worst, const struct finding *other);
    /* The slices of one process are merged likewise, but their times add up. This adds the totals
     * in another slice's evidence. Those in the finding itself have been added already. */
    void (*add)(struct finding *sum, const struct finding *part);
    /* Sets the message, and replaces the usual evidence and fix where they do not fit. */
    void (*word)(const struct finding *f, struct words *words);
    /* Whether the fix that word() sets holds even in a library that has advice on `topic`. */
    bool (*overrules_library)(const struct finding *f);
};

#define AS_DECLARATION(id, name) extern const struct cause_info name##_cause;
CAUSES(AS_DECLARATION)
#undef AS_DECLARATION

const struct cause_info *cause_info(enum cause cause);

static inline bool has_trait(enum cause cause, enum cause_trait trait)
{
    return cause_info(cause)->traits & trait;
}

extern const char *const severity_names[SEVERITY_COUNT];

/* CAUSE_COUNT if there is none of that name. */
enum cause cause_named(const char *name);
/* Likewise SEVERITY_COUNT; `name` may be NULL. */
enum severity severity_named(const char *name);

#endif
