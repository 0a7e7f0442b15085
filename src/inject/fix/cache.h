/* Memory that the program has freed and the driver has not got back. A block is handed out again
 * only when its ticket is complete, only for the very same request, and zeroed, as fresh pages are.
 */
#ifndef WHYWAIT_INJECT_FIX_CACHE_H
#define WHYWAIT_INJECT_FIX_CACHE_H

#include "inject/fix/gpu.h"
#include "inject/fix/table.h"

enum block_kind { BLOCK_DEVICE, BLOCK_PINNED, BLOCK_MANAGED, BLOCK_REGISTERED };

struct request {
    size_t kind, width, height; /* the height is 0 unless it is pitched */
    size_t flags;
};

struct block {
    struct entry address;
    struct request request;
    size_t bytes, pitch;
    uint64_t id, ticket;
    CUcontext context;
    struct block *newer; /* while it is held */
};

/* These three need the context's lock. */
bool cache_has_room(const struct gpu *gpu, const struct block *block);
void cache_hold(struct gpu *gpu, struct block *block);
void cache_forget(struct gpu *gpu);

/* NULL if none is ready. */
struct block *cache_take(struct gpu *gpu, const struct request *request);
bool cache_holds(uintptr_t address);

/* Giving memory back waits for all of the context's work, so each has its occasion. */
/* After a free that waited anyway: makes room for more like `block`. */
void cache_trim(struct gpu *gpu, const struct block *block);
/* Only if that would not wait. Returns the bytes of device memory that are still held. */
size_t cache_release_if_idle(struct gpu *gpu);
/* When memory has run out. Returns whether there was any. */
bool cache_give_up(void);

#endif
