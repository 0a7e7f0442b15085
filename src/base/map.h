/* A hash map from 64-bit keys to indices. All zero is empty, and an absent key maps to NONE.
 * Look-ups are inline, since reading a trace makes several for each event. */
#ifndef WHYWAIT_BASE_MAP_H
#define WHYWAIT_BASE_MAP_H

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/hash.h"

struct map_slot {
    uint64_t key;
    uint32_t index;
    bool taken;
};

struct map {
    struct map_slot *slots;
    uint32_t used; /* the number of keys that were ever set */
    uint32_t room; /* 0 or a power of two */
};

/* Fibonacci hashing: the top bits of the product depend on all bits of the key, and keys that count
 * up, as most do, land far from each other. */
static inline uint32_t map_first_slot(const struct map *map, uint64_t key)
{
    return (uint32_t)((key * 0x9e3779b97f4a7c15u >> 32) * map->room >> 32);
}

/* The slot that has `key`, or the free one where it belongs. The map must have slots. */
static inline struct map_slot *map_slot_for(const struct map *map, uint64_t key)
{
    uint32_t at = map_first_slot(map, key);

    while (map->slots[at].taken && map->slots[at].key != key)
        at = (at + 1) & (map->room - 1);
    return &map->slots[at];
}

static inline uint32_t map_get(const struct map *map, uint64_t key)
{
    if (!map->room)
        return NONE;

    const struct map_slot *slot = map_slot_for(map, key);
    if (!slot->taken)
        return NONE;
    return slot->index;
}

/* As map_get(), but gives `otherwise` in place of NONE. */
static inline uint32_t map_get_or(const struct map *map, uint64_t key, uint32_t otherwise)
{
    uint32_t index = map_get(map, key);
    if (index == NONE)
        return otherwise;
    return index;
}

/* Setting NONE makes the key absent again. */
void map_set(struct map *map, uint64_t key, uint32_t index);

struct map map_copy(const struct map *map);

/* Leaves the map empty and usable. */
void map_free(struct map *map);

/* Returns the index of the element of `items` that equals `item` byte for byte, so the type must
 * have no padding. If there is none, it returns `count`, and the caller must append the item. */
uint32_t map_intern(struct map *map, const void *items, uint32_t count, const void *item,
                    size_t each);

/* A key for what is compared in full once it is found. It is quicker than hash_bytes(), and weaker.
 */
uint64_t key_of_bytes(const void *bytes, size_t count);

/* One key made of two numbers. */
static inline uint64_t key_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

#endif
