/* A hash map from 64-bit keys to indices. All zero is empty; an absent key maps to NONE. */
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
    uint32_t used, room;
};

static inline struct map_slot *map_slot_for(const struct map *map, uint64_t key)
{
    uint32_t at = (uint32_t)hash_word(0, key) & (map->room - 1);
    while (map->slots[at].taken && map->slots[at].key != key)
        at = (at + 1) & (map->room - 1);
    return &map->slots[at];
}

static inline uint32_t map_get(const struct map *map, uint64_t key)
{
    if (!map->room)
        return NONE;
    const struct map_slot *slot = map_slot_for(map, key);
    return slot->taken ? slot->index : NONE;
}

/* Setting NONE forgets the key. */
void map_set(struct map *map, uint64_t key, uint32_t index);
void map_free(struct map *map);

/* Finds the element of `items` that equals `item` byte for byte. If there is none, it notes and
 * returns `count`, and the caller appends the item. The type must have no padding. */
uint32_t map_intern(struct map *map, const void *items, uint32_t count, const void *item,
                    size_t each);

static inline uint64_t key_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

#endif
