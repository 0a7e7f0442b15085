/* What the remedies keep for each context, and the debts in it.
 *
 * A dropped wait leaves a ticket: an event, on a stream of our own, that completes when the wait
 * would have ended. All later work in the context is made to follow it on the device, and the host
 * owes the wait until it has seen the event complete. Tickets complete in order. */
#ifndef WHYWAIT_INJECT_FIX_GPU_H
#define WHYWAIT_INJECT_FIX_GPU_H

#include "inject/fix/fix.h"

enum { MAX_GPUS = 64, MAX_TICKETS = 1024 };

/* Work whose effects the host can see without asking the driver. */
struct visible_work {
    uint64_t begun, submitted, waited_for;
    CUstream stream; /* that holds all of it, or NULL */
    enum fate reason;
};

struct gpu {
    pthread_mutex_t lock;       /* guards what follows; never held over a wait that was kept */
    _Atomic(CUcontext) context; /* NULL in an unused entry */
    unsigned long long id;
    CUdevice device;
    bool is_primary, reaches_pageable;
    size_t total_bytes;

    CUstream stream;
    CUevent scratch, tickets[MAX_TICKETS];
    uint64_t issued, completed;
    _Atomic uint64_t owed; /* the last ticket that the host has still to wait for, or 0 */

    struct visible_work visible;
    struct block *held; /* by the cache, oldest first */
};

extern struct gpu gpus[MAX_GPUS];
/* Above 0 during a capture or a teardown, when our own calls would do harm. Raise it, then pay. */
extern atomic_int gpus_paused;

/* NULL if there is no such context, or no room for it. */
struct gpu *gpu_of(CUcontext context);
struct gpu *gpu_current(void);
bool gpus_are_several(void);
/* Its context is gone, and our stream, events and blocks with it. */
void gpu_forget(struct gpu *gpu);

/* These four need the lock, and the context to be current. False or 0 means: let the call through.
 */
bool gpu_prepare(struct gpu *gpu);
bool gpu_has_room(struct gpu *gpu);
/* For all that our stream holds now. */
uint64_t gpu_ticket(struct gpu *gpu);
bool gpu_owe(struct gpu *gpu, uint64_t ticket);

/* These two need the lock. */
bool ticket_is_complete(struct gpu *gpu, uint64_t ticket);
CUresult ticket_wait(struct gpu *gpu, uint64_t ticket);

/* Pays the debts of one context, or with NULL of all, before the named call. */
CUresult gpus_pay(struct gpu *only, const char *call);
/* For a call that has waited by itself, and so has mostly paid: that keeps the time the program's
 * own. It concerns one context, and other threads' debts must not hold it up. */
CUresult gpu_pay_after(struct gpu *gpu, const struct call *call, CUresult result);

#endif
