/* The blocks that the program holds, and the calls that make them or ask about them. */
#ifndef WHYWAIT_INJECT_FIX_ALLOCATIONS_H
#define WHYWAIT_INJECT_FIX_ALLOCATIONS_H

#include "inject/fix/cache.h"
#include "inject/fix/call.h"

handler on_alloc, on_register, on_placement, on_set_access;
handler on_pointer_query, on_memory_info;

/* Takes the block out of the table; NULL if none starts at that address. The caller must put it
 * back, discard it, or give it to the cache. */
struct block *allocation_take(uintptr_t address);
void allocation_put(struct block *block);
/* The driver has the memory back. Accepts NULL. */
void allocation_discard(struct block *block);

/* If the call's object lies in the cache, replaces it with a pointer that the driver will refuse,
 * as it would refuse freed memory. */
void hide_cached_object(struct call *call);

/* Forgets the blocks that went with a context. */
void allocations_sweep(void);

#endif
