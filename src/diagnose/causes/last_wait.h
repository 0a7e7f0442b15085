/* The last wait of a thread always stays, also where the other rounds of its line can go. */
#ifndef WHYWAIT_DIAGNOSE_CAUSES_LAST_WAIT_H
#define WHYWAIT_DIAGNOSE_CAUSES_LAST_WAIT_H

#include "diagnose/diagnosis.h"

#define LAST_WAIT_DETAIL "its last call delivers the results, so keep one wait after the loop"

static inline bool line_makes_last_wait(const struct diagnosis *d, uint32_t wait)
{
    uint64_t site = site_at(d, wait)->key;

    for (uint32_t i = d->first_fault; site && i-- > 0;)
        if (d->needs.of_call[i] == NEED_LAST && site_at(d, i)->key == site)
            return true;
    return false;
}

#endif
