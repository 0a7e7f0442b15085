/* Reads bytes that may be anything: every offset is checked against the size. */
#ifndef WHYWAIT_INJECT_COMMON_BYTES_H
#define WHYWAIT_INJECT_COMMON_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
    const unsigned char *at;
    size_t bytes;
};

/* Empty, with a NULL start, unless all of it is there. */
static inline struct span part_of(struct span whole, uint64_t offset, uint64_t bytes)
{
    bool fits = whole.at && offset <= whole.bytes && bytes <= whole.bytes - offset;
    return fits ? (struct span){whole.at + offset, bytes} : (struct span){0};
}

static inline bool read_at(struct span whole, uint64_t offset, void *to, size_t bytes)
{
    struct span part = part_of(whole, offset, bytes);
    if (part.at)
        memcpy(to, part.at, bytes);
    return part.at;
}

#endif
