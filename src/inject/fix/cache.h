/* Memory that the program has freed and the driver has not got back. A block is handed out again
 * only when its fence is complete, only for the same request, and zeroed, as fresh pages are. */
#ifndef WHYWAIT_INJECT_FIX_CACHE_H
#define WHYWAIT_INJECT_FIX_CACHE_H

#include "inject/fix/gpu.h"
#include "inject/fix/table.h"

/* Of device memory and of pinned memory each. The cache is a list, which this keeps short. */
enum { CACHE_MAX_BLOCKS = 512 };

/* What the program asked for. */
struct request {
    enum memory memory;
    bool is_registered; /* the program's own pages, which it has pinned */
    unsigned flags;
    size_t width;  /* in bytes */
    size_t height; /* 0 unless it is pitched */
};

struct block {
    struct entry address;
    struct request request;
    size_t bytes;
    size_t pitch;
    uint64_t buffer_id; /* which tells it from a later block at the same address */
    CUcontext context;
    int64_t allocating_ns; /* what the driver took for it */

    /* While it is cached. */
    uint64_t fence;
    struct block *newer;
};

/* These three need the context's lock. */
bool cache_has_room(const struct gpu *gpu, const struct block *block);
void cache_add(struct gpu *gpu, struct block *block);
/* For a context that is gone, and its memory with it. */
void cache_forget(struct gpu *gpu);

/* NULL if no block is ready. */
struct block *cache_take(struct gpu *gpu, const struct request *request);
bool cache_contains(uintptr_t address);

/* Giving memory back to the driver waits for all of the context's work, so it is done on only three
 * occasions. */

/* After a free that has waited anyway: makes room for more blocks of that memory and size. */
void cache_trim(struct gpu *gpu, enum memory memory, size_t bytes);
/* When it would not wait. Returns the bytes of device memory that are still cached. */
size_t cache_release_if_idle(struct gpu *gpu);
/* When memory has run out, unless that cannot make room for `device_bytes`, which is 0 if it is not
 * known. Returns whether any was given back. */
bool cache_release_all(size_t device_bytes);

#endif
