/* Offers each call that waits for the GPU, or could, to the causes. The model has already said how
 * long it waited, and by which mechanism. */
#ifndef WHYWAIT_DIAGNOSE_WAITS_H
#define WHYWAIT_DIAGNOSE_WAITS_H

#include "diagnose/diagnosis.h"

/* A download of up to a page is a value that the host wants to look at, and not bulk data. */
enum { READBACK_BYTES = 4096 };

/* The details of every occurrence that a claim_wait() accepts. */
struct host_wait {
    uint32_t call;
    enum api_kind kind;
    enum block_reason reason;

    bool is_copy;          /* one that ran, and has no reason to wait but the rules for copies */
    bool is_blocking_copy; /* by its name, or together with `partner` */
    uint32_t partner;      /* the explicit wait that makes an Async copy a blocking one, or NONE */

    /* Filled in by the cause that claims it: */
    enum replay_edit edit;
    bool loses_whole_call; /* as with TRAIT_LOSES_WHOLE_CALL, for this call alone */
};

void detect_waits(struct diagnosis *d);

/* The cause of a call's wait, whether or not it took any time; CAUSE_COUNT if it cannot wait. */
enum cause cause_of_wait(const struct diagnosis *d, uint32_t call);
/* Whether the host loses all of a call that belongs to a group, not only the wait in it. */
bool is_lost_whole(const struct diagnosis *d, uint32_t call);

bool is_small_download(const struct diagnosis *d, uint32_t call);
/* What the fix of any cause about a copy does to it. The copy that fetches the results has none. */
enum replay_edit copy_edit(const struct diagnosis *d, const struct host_wait *wait);

#endif
