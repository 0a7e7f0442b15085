/* Minimum, maximum and order of integers. Each evaluates its arguments once. */
#ifndef WHYWAIT_BASE_NUMBERS_H
#define WHYWAIT_BASE_NUMBERS_H

#include <stdint.h>

static inline int64_t min64(int64_t a, int64_t b)
{
    if (a < b)
        return a;
    return b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    if (a > b)
        return a;
    return b;
}

static inline uint64_t min_unsigned(uint64_t a, uint64_t b)
{
    if (a < b)
        return a;
    return b;
}

static inline uint64_t max_unsigned(uint64_t a, uint64_t b)
{
    if (a > b)
        return a;
    return b;
}

/* These return -1, 0 or 1, for comparison functions. Unlike a - b, they cannot overflow. */
static inline int compare64(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static inline int compare_unsigned(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

#endif
