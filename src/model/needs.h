/* Whether the program needs each of its waits, and for what. */
#ifndef WHYWAIT_MODEL_NEEDS_H
#define WHYWAIT_MODEL_NEEDS_H

#include "frames/sites.h"
#include "model/work.h"

/* Why a wait must stay. Where its work gives several reasons, the first of them is named. */
enum need {
    NEED_NONE,
    NEED_DOWNLOAD,
    NEED_UPLOAD, /* the host may overwrite the pinned source next */
    NEED_SHARED_MEMORY,
    NEED_HOST_FUNCTION,
    NEED_PRINTF,
    NEED_ORDER, /* work on another stream follows */
    NEED_TIMER,
    NEED_LAST,    /* no later wait would deliver the results */
    NEED_UNKNOWN, /* the trace lacks what it waited for */
};

struct needs {
    uint8_t *of_call;     /* enum need */
    uint32_t *covered_by; /* by node: the first call that waited for it, or NONE */
};

/* `is_timer` is by clock read. Only the calls before `first_fault` count. */
struct needs needs_find(const struct model *m, const struct sites *sites, const bool *is_timer,
                        uint32_t first_fault);
void needs_free(struct needs *needs);

#endif
