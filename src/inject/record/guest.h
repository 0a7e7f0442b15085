#ifndef WHYWAIT_INJECT_RECORD_GUEST_H
#define WHYWAIT_INJECT_RECORD_GUEST_H

#include "inject/common/guest.h"

#define NEXT(name)                            \
    static _Atomic(__typeof__(name) *) found; \
    __typeof__(name) *next = found;           \
    found = next = next ? next : (__typeof__(name) *)dlsym(RTLD_NEXT, #name)

/* CLOCK_MONOTONIC, without passing through our own hook. */
int64_t now_ns(void);

#endif
