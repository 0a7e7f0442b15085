/* Waits for the GPU that lie in no CUDA call. */
#ifndef WHYWAIT_MODEL_OUTSIDE_WAITS_H
#define WHYWAIT_MODEL_OUTSIDE_WAITS_H

#include "frames/sites.h"
#include "model/work.h"

struct outside_wait {
    struct span span;
    uint32_t stack;
    uint32_t launch;  /* the thread's last call before it that has a GPU record */
    uint32_t awaited; /* the call whose work ends the wait: that launch, or a later download */
};

typedef VEC(struct outside_wait) outside_waits;

/* Only the calls before `first_fault` count. */
outside_waits find_outside_waits(const struct model *m, const struct sites *sites,
                                 uint32_t first_fault);

#endif
