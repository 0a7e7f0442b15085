/* A ring of its own, since malloc() would map and unmap blocks of this size again and again. */
#include "inject/fix/bulk.h"

#include <stdatomic.h>

/* A block is never split: one that starts near the end runs on into the spare bytes. */
static char ring[BULK_RING_BYTES + FIX_QUEUED_UPLOAD_BYTES];
static size_t end;
static _Atomic size_t used;

char *bulk_take(size_t bytes)
{
    size_t in_use = used;
    if (in_use + bytes > BULK_RING_BYTES)
        return NULL;

    /* The start of the ring is the likeliest part to be in the cache. */
    if (in_use == 0)
        end = 0;

    char *block = &ring[end];
    end = (end + bytes) % BULK_RING_BYTES;
    used += bytes;
    return block;
}

void bulk_give_back(size_t bytes)
{
    used -= bytes;
}
