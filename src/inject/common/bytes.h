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

/* The part is empty, with a NULL start, unless all of it lies inside `whole`. */
static inline struct span span_part(struct span whole, uint64_t offset, uint64_t bytes)
{
    if (!whole.at || offset > whole.bytes || bytes > whole.bytes - offset)
        return (struct span){0};

    return (struct span){.at = whole.at + offset, .bytes = bytes};
}

/* Copies all of the bytes, or none and returns false. */
static inline bool span_read(struct span whole, uint64_t offset, void *to, size_t bytes)
{
    struct span part = span_part(whole, offset, bytes);
    if (!part.at)
        return false;

    memcpy(to, part.at, bytes);
    return true;
}

#endif
