/* Keeps the ledger: where each call came from, and what became of its wait. */
#ifndef WHYWAIT_INJECT_FIX_SITES_H
#define WHYWAIT_INJECT_FIX_SITES_H

#include "inject/fix/fix.h"

/* Copies them, since the program may change its environment. */
void sites_read_settings(void);

/* Never NULL: with no file, it is ordinary memory. */
struct ledger *ledger(void);
/* Takes the loader's lock, so the caller must hold none of ours. */
struct ledger_site *site_here(const char *call);
void site_count(struct ledger_site *site, enum fate fate, int64_t waited_ns);

static inline void ledger_add(uint64_t *counter, uint64_t amount)
{
    __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

#endif
