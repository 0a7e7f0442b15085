/* What --fix did in a run: the part of an analysis that comes from the ledgers, not the trace. */
#ifndef WHYWAIT_DIAGNOSE_FIX_SUMMARY_H
#define WHYWAIT_DIAGNOSE_FIX_SUMMARY_H

#include "diagnose/analysis.h"

/* In the order of a report. A paid wait is a removed one that a later call had to make up for. */
enum treatment { WAIT_REMOVED, WAIT_VOUCHED, WAIT_KEPT, WAIT_PAID, TREATMENT_COUNT };
extern const char *const treatment_names[TREATMENT_COUNT];

/* The calls at one site whose waits fared alike. */
struct treated_wait {
    enum treatment treatment;
    const char *reason; /* a word, if it was kept */
    char *why;          /* and a sentence */
    bool can_vouch;
    char *api;
    struct location site;
    uint64_t count;
    int64_t blocked_ns;
};

struct fixes {
    texts remedies;
    uint64_t removed, kept, allocations, reused;
    bool cleared_blocking;
    const char *fault_at_exit;      /* its name, or NULL */
    VEC(struct treated_wait) waits; /* by treatment, then the gravest first */
};

/* Takes over the wait's texts, and adds it to an equal one if there is one. */
void fixes_add(struct fixes *fixes, struct treated_wait wait);
void fixes_sort(struct fixes *fixes);
void fixes_free(struct fixes *fixes);

#endif
