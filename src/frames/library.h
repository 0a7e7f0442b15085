/* What whywait knows about one library: how to tell its frames, and what to advise its users. */
#ifndef WHYWAIT_FRAMES_LIBRARY_H
#define WHYWAIT_FRAMES_LIBRARY_H

#include "base/text.h"

/* What advice is about. Each cause names its topic; a piece of advice may serve several. */
enum topic {
    TOPIC_READBACK = 1 << 0,
    TOPIC_OTHER_COPY = 1 << 1,
    TOPIC_NEEDLESS_SYNC = 1 << 2,
    TOPIC_NEEDED_SYNC = 1 << 3,
    TOPIC_ALLOCATION = 1 << 4,
    TOPIC_QUEUE_FULL = 1 << 5,
    TOPIC_FIRST_CALL = 1 << 6,
    TOPIC_MODULE_LOAD = 1 << 7,
    TOPIC_NARROW_LAUNCH = 1 << 8,
    TOPIC_LAUNCH_BOUND = 1 << 9,
    TOPIC_INPUT = 1 << 10,
    TOPIC_COMPILE = 1 << 11,
    TOPIC_FIRST_COMPILE = 1 << 12, /* it happens in one step only */
    TOPIC_REPEATED_COPY = 1 << 13,
    TOPIC_SLOW_CALL = 1 << 14,

    TOPIC_COPY = TOPIC_READBACK | TOPIC_OTHER_COPY,
    TOPIC_SYNC = TOPIC_NEEDLESS_SYNC | TOPIC_NEEDED_SYNC,
    TOPIC_ANY_WAIT = TOPIC_COPY | TOPIC_SYNC | TOPIC_ALLOCATION | TOPIC_SLOW_CALL,
};

struct advice {
    unsigned topics;
    /* NULL, or texts of which a function between the user's line and the call must hold one. */
    const char *const *through;
    const char *fix;
};

/* What a thread may be busy with, other than launching. */
enum activity_kind { ACTIVITY_NONE, ACTIVITY_INPUT, ACTIVITY_COMPILE, ACTIVITY_COUNT };

/* The lists are made with LIST(), or NULL. A frame is the library's if any of the three says so. */
struct library {
    const char *name; /* NULL for the system's and CUDA's own code, which reports do not name */
    const char *const *modules;   /* how the name of its module starts */
    const char *const *functions; /* how the name of its function starts */
    const char *const *paths;     /* what the path of its file or its module holds */

    /* Functions that all of its CUDA calls pass through, whose line therefore tells nothing. */
    const char *const *wrappers;
    /* Functions that make CUDA calls which the user's source does not show. */
    const char *const *inserts_calls;

    /* By activity: texts of which a frame's function, file or module holds one. */
    const char *const *activities[ACTIVITY_COUNT];
    /* Its operators launch kernels, so a short stay in it is the way to the next launch. */
    bool dispatches;
    /* Time in it is spent waiting for other ranks. */
    bool communicates;
    /* Its runtime allocates a small block for the arguments of each region. */
    bool allocates_arguments;

    /* NULL, or rows up to one without a fix. The first that matches is given. */
    const struct advice *advice;
};

/* Advice that several libraries share. */
#define START_EARLY(call) "call " call " before any timer starts"
#define WARM_UP "run one step to warm up before any timer starts"
#define MORE_AT_ONCE                                                                             \
    "the library chose this shape for these sizes: give it more at once, as in a batch, or run " \
    "other work beside it on another stream"

#endif
