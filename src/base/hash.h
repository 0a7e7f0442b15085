/* A fast 64-bit hash for tables. It needs no library, so injected code uses it too. To hash several
 * values, pass the result for one as the seed of the next. */
#ifndef WHYWAIT_BASE_HASH_H
#define WHYWAIT_BASE_HASH_H

#include <stdint.h>
#include <string.h>

/* A bijection in which each bit affects all others. The multipliers are those of SplitMix64. */
static inline uint64_t hash_mix(uint64_t word)
{
    uint64_t mixed = word * 0x9e3779b97f4a7c15u;

    mixed = (mixed ^ (mixed >> 29)) * 0xbf58476d1ce4e5b9u;
    return mixed ^ (mixed >> 32);
}

/* For inner loops. `hash` must be mixed already, since (5, 1) gives the same result as (4, 2). */
static inline uint64_t hash_extend(uint64_t hash, uint64_t word)
{
    return hash_mix(hash + word + 1);
}

/* The seed may be any number, such as a counter or an address. */
static inline uint64_t hash_word(uint64_t seed, uint64_t word)
{
    return hash_extend(hash_mix(seed), word);
}

static inline uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t count)
{
    const char *at = bytes;
    uint64_t hash = hash_word(seed, count);
    uint64_t word;

    while (count >= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_extend(hash, word);
        at += sizeof word;
        count -= sizeof word;
    }

    /* The last 0 to 7 bytes are padded with zeros. */
    word = 0;
    memcpy(&word, at, count);
    return hash_extend(hash, word);
}

static inline uint64_t hash_text(uint64_t seed, const char *text)
{
    return hash_bytes(seed, text, strlen(text));
}

#endif
