/* glibc's settings for each kind of reuse. */
#include "base/freed_memory.h"

#include <malloc.h>

static const struct {
    int mmap_from_bytes, trim_from_bytes, top_pad_bytes;
} limits[] = {
    [FOR_REPLAYS] = {4 << 20, 16 << 20, 128 << 10},

    /* The first is the most that glibc allows. A thread's heaps have the size of the last, and so
     * stay. */
    [FOR_SLICES] = {32 << 20, 1 << 30, 64 << 20},
};

void keep_freed_memory(enum reuse reuse)
{
    mallopt(M_MMAP_THRESHOLD, limits[reuse].mmap_from_bytes);
    mallopt(M_TRIM_THRESHOLD, limits[reuse].trim_from_bytes);
    mallopt(M_TOP_PAD, limits[reuse].top_pad_bytes);
}
