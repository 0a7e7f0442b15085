/* What --fix did in a run: the part of an analysis that comes from its counters, not the trace. */
#ifndef WHYWAIT_DIAGNOSE_FIX_SUMMARY_H
#define WHYWAIT_DIAGNOSE_FIX_SUMMARY_H

#include "api/hazards.h"
#include "base/text.h"
#include "frames/location.h"
#include "wire/fix_stats.h"

/* The calls at one site whose waits had the same outcome, for the same reason. */
struct fixed_wait {
    enum wait_outcome outcome;
    enum keep_reason reason; /* if it was kept */
    char *culprit;           /* the library or the call that the reason is about, or NULL */
    bool can_vouch;

    char *api;
    struct location site;
    uint64_t count;
    int64_t blocked_ns;
};

struct fixes {
    texts remedies; /* the list of --fix=LIST, under its name in the JSON */
    uint64_t removed;
    uint64_t kept;
    uint64_t allocations;
    uint64_t reused; /* of those, from the cache */
    uint64_t direct_frees;
    uint64_t direct_uploads;
    bool cleared_blocking;
    const char *fault_at_exit; /* its name, or NULL */
    struct queue_stats queue;  /* summed over the processes */
    VEC(struct fixed_wait) waits;
};

/* Takes over the wait's texts, and adds it to an equal one if there is one. */
void fixes_add(struct fixes *fixes, struct fixed_wait wait);
/* By outcome, and then the longest first. */
void fixes_sort(struct fixes *fixes);
/* Accepts NULL. */
void fixes_free(struct fixes *fixes);

#endif
