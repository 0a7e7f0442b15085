/* A notice tells the user what a trace lacks. Its words are for reading only: whether two notices
 * say the same is told by their kind. */
#ifndef WHYWAIT_TRACE_NOTICE_H
#define WHYWAIT_TRACE_NOTICE_H

#include <stdint.h>

/* A notice needs a kind of its own if its figures or its advice differ from process to process. */
enum notice_kind {
    NOTICE_PLAIN, /* it stands for no other notice than itself */
    NOTICE_CLOCK_CORRECTED,
    NOTICE_CUT_FILE,
    NOTICE_DAMAGED_FILE,
    NOTICE_EARLY_OPS,
    NOTICE_JOINED_CAPTURES,
    NOTICE_LATE_START,
    NOTICE_MISSING_ARGUMENTS,
    NOTICE_MISSING_KERNELS,
    NOTICE_MISSING_LAUNCHES,
    NOTICE_MISSING_RANGE,
    NOTICE_MISSING_STACKS,
    NOTICE_OVERLONG_KERNELS,
    NOTICE_REPEATED_OPS,
    NOTICE_SUMMED_CAPTURES,
    NOTICE_UNTIMED_EVENTS,
};

struct trace_notice {
    enum notice_kind kind;
    uint32_t text; /* a name of the trace */
};

#endif
