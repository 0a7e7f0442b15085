/* Keeps this process's struct fix_stats: where each call came from, and what became of its wait. */
#ifndef WHYWAIT_INJECT_FIX_STATS_H
#define WHYWAIT_INJECT_FIX_STATS_H

#include "wire/fix_stats.h"

/* Never NULL: where no file can be made, it is ordinary memory. */
struct fix_stats *fix_stats(void);

static inline void stats_add(uint64_t *counter, uint64_t amount)
{
    __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

/* A count that two threads race for may lose one. That costs less than a locked addition. */
static inline void count_roughly(uint64_t *counter)
{
    __atomic_store_n(counter, __atomic_load_n(counter, __ATOMIC_RELAXED) + 1, __ATOMIC_RELAXED);
}

/* The site of the named call with the current stack. It takes the loader's lock, so the caller must
 * hold none of ours. */
struct fix_site *site_here(const char *call);
void site_count(struct fix_site *site, struct wait_verdict verdict, int64_t waited_ns);

/* The named call had to finish a deferred wait. Calls site_here(). */
void stats_count_finished(const char *call, int64_t waited_ns);

#endif
