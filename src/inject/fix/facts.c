/* The facts are atomics that any thread may change; a context's own are under its lock. */
#include "inject/fix/facts.h"

#include <link.h>
#include <stdio.h>

#include "inject/common/driver.h"
#include "inject/fix/settings.h"
#include "inject/fix/stats.h"

static _Atomic hazard_set lasting_hazards;
static _Atomic int64_t pinned_blocks;
static _Atomic int64_t managed_blocks;
static atomic_bool has_mappings;
static atomic_bool has_unseen_work;
static _Atomic uintptr_t driver_start, driver_end;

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
    return has_unseen_work;
}

bool is_driver_code(const void *address)
{
    return driver_start <= (uintptr_t)address && (uintptr_t)address < driver_end;
}

static void look_for_driver(const struct dl_phdr_info *library)
{
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;

        if (segment->p_type == PT_LOAD && (uintptr_t)driver.Init - start < segment->p_memsz) {
            driver_start = start;
            driver_end = start + segment->p_memsz;
        }
    }
}

void facts_count_block(enum memory memory, int change)
{
    if (memory == MEMORY_PINNED)
        pinned_blocks += change;
    else if (memory == MEMORY_MANAGED)
        managed_blocks += change;
}

void facts_note_mappings(void)
{
    has_mappings = true;
}

/* A callback of dl_iterate_phdr(), which stops at the first that returns 1. */
static int check_library(struct dl_phdr_info *library, size_t size, void *closure)
{
    static unsigned long long checked_loads; /* under the loader's lock */
    bool *is_first = closure;
    (void)size;

    if (*is_first && library->dlpi_adds == checked_loads)
        return 1;
    *is_first = false;
    checked_loads = library->dlpi_adds;

    look_for_driver(library);
    if (library_hides_work(library->dlpi_name))
        has_unseen_work = true;
    if ((lasting_hazards & HAZARD(KEEP_LIBRARY)) || !is_hazardous_library(library->dlpi_name))
        return 0;

    snprintf(fix_stats()->library, FIX_NAME_BYTES, "%s", basename(library->dlpi_name));
    facts_raise(KEEP_LIBRARY);
    return 0;
}

void facts_check_libraries(void)
{
    bool is_first = true;
    dl_iterate_phdr(check_library, &is_first);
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
    facts.has_several_contexts = gpus_are_several();
    facts.has_mappings = has_mappings;
    facts.reaches_pageable = gpu->reaches_pageable;
    facts.device_bytes = gpu->total_bytes;
    facts.ignored = rules_switched_off();

    facts.hazards = lasting_hazards;
    if (gpus_paused)
        facts.hazards |= HAZARD(KEEP_CAPTURE);
    if (gpu_has_visible_work(gpu))
        facts.hazards |= HAZARD(gpu->visible.reason);

    return hazards_decide(&facts);
}
