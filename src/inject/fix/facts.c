/* The facts are atomics that any thread may change; a context's own are under its lock. */
#include "inject/fix/facts.h"

#include <link.h>
#include <stdio.h>

#include "api/reach.h"
#include "inject/fix/exposure.h"
#include "inject/fix/settings.h"
#include "inject/fix/stats.h"

static _Atomic hazard_set lasting_hazards;
static _Atomic int64_t pinned_blocks;
static _Atomic int64_t managed_blocks;
static atomic_bool has_mappings;
static _Atomic unsigned library_kinds;

void facts_raise(enum keep_reason reason)
{
    lasting_hazards |= HAZARD(reason);
}

hazard_set facts_lasting(void)
{
    return lasting_hazards;
}

bool facts_have_unseen_work(void)
{
    return library_kinds & LIBRARY_HIDES_WORK;
}

void facts_count_block(enum memory memory, int change)
{
    if (memory == MEMORY_PINNED)
        pinned_blocks += change;
    else if (memory == MEMORY_MANAGED)
        managed_blocks += change;

    if (memory_is_shared_with_host(memory))
        exposure_count_block(change);
}

bool facts_have_managed_memory(void)
{
    return managed_blocks > 0;
}

bool facts_have_host_blocks(void)
{
    return pinned_blocks > 0 || managed_blocks > 0;
}

void facts_note_mappings(void)
{
    has_mappings = true;
}

/* A callback of dl_iterate_phdr(), which stops at the first that returns 1. */
static int check_library(struct dl_phdr_info *library, size_t size, void *closure)
{
    /* The loader's lock guards this. It is atomic since ThreadSanitizer cannot see that lock. */
    static _Atomic unsigned long long checked_loads;
    bool *is_first = closure;
    (void)size;

    if (*is_first && library->dlpi_adds == checked_loads)
        return 1;
    *is_first = false;
    checked_loads = library->dlpi_adds;

    /* The report names the first library, or the first that is a hazard whatever it does. */
    enum library_kind kind = library_kind_of(library->dlpi_name);
    if (kind && (!library_kinds || kind & LIBRARY_HIDES_WORK & ~library_kinds))
        snprintf(fix_stats()->library, FIX_NAME_BYTES, "%s", basename(library->dlpi_name));
    library_kinds |= kind;
    return 0;
}

void facts_check_libraries(void)
{
    bool is_first = true;
    dl_iterate_phdr(check_library, &is_first);

    if (settings.follows_reach ? libraries_are_hazard(library_kinds, false) : library_kinds != 0)
        facts_raise(KEEP_LIBRARY);
}

bool facts_await_question(void)
{
    if (lasting_hazards & HAZARD(KEEP_LIBRARY))
        return false;

    facts_check_libraries();
    return libraries_are_hazard(library_kinds, true);
}

/* Empty, but in the build for tests. */
static hazard_set rules_switched_off(void)
{
    hazard_set off = 0;
#ifdef WHYWAIT_FIX_BREAKABLE
    for (int reason = KEEP_NONE + 1; reason < KEEP_REASON_COUNT; reason++)
        if (!rule_is_on(keep_reason_word(reason)))
            off |= HAZARD(reason);
#endif
    return off;
}

struct wait_verdict facts_decide(const struct gpu *gpu, struct wait_facts facts)
{
    facts.pinned_blocks = pinned_blocks;
    facts.managed_blocks = managed_blocks;
    if (!settings.follows_reach || is_exposed() || any_host_copy_is_pending())
        facts.work_reaches_host = true;
    facts.has_several_contexts = gpus_are_several();
    facts.has_mappings = has_mappings;
    facts.reaches_pageable = gpu->reaches_pageable;
    facts.device_bytes = gpu->total_bytes;
    facts.ignored = rules_switched_off();

    facts.hazards = lasting_hazards;
    if (gpus_paused)
        facts.hazards |= HAZARD(KEEP_CAPTURE);
    if (is_pending(&gpu->visible))
        facts.hazards |= HAZARD(gpu->visible.reason);

    return hazards_decide(&facts);
}
