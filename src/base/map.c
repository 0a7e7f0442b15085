/* Open addressing with linear probing. The table is at most half full, and no slot is ever freed,
 * so a search ends at the first free slot. */
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_ROOM = 16 };

static void grow(struct map *map)
{
    struct map old = *map;

    map->room = (uint32_t)max_unsigned(old.room * 2, FIRST_ROOM);
    map->slots = xcalloc(map->room, sizeof *map->slots);

    for (uint32_t i = 0; i < old.room; i++)
        if (old.slots[i].taken)
            *map_slot_for(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void map_set(struct map *map, uint64_t key, uint32_t index)
{
    if (map->used >= map->room / 2)
        grow(map);

    struct map_slot *slot = map_slot_for(map, key);
    if (!slot->taken)
        map->used++;
    *slot = (struct map_slot){.key = key, .index = index, .taken = true};
}

struct map map_copy(const struct map *map)
{
    struct map copy = *map;
    size_t bytes = map->room * sizeof *map->slots;

    if (map->slots)
        copy.slots = memcpy(xmalloc(bytes), map->slots, bytes);
    return copy;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

uint64_t key_of_bytes(const void *bytes, size_t count)
{
    const unsigned char *at = bytes;
    uint64_t key = count;
    uint64_t word = 0;

    if (count < sizeof word) {
        for (size_t i = 0; i < count; i++)
            word = word << 8 | at[i];
        return hash_word(key << 56, word);
    }

    /* The last word may overlap the one before it. */
    for (const unsigned char *last = at + count - sizeof word;; at += sizeof word) {
        memcpy(&word, at < last ? at : last, sizeof word);
        key = ((key << 29 | key >> 35) ^ word) * 0x9e3779b97f4a7c15u;
        if (at >= last)
            return key;
    }
}

uint32_t map_intern(struct map *map, const void *items, uint32_t count, const void *item,
                    size_t each)
{
    /* The key is the item's hash. If a different item has that key, the next number is tried. */
    for (uint64_t key = key_of_bytes(item, each);; key++) {
        uint32_t found = map_get(map, key);

        if (found == NONE) {
            map_set(map, key, count);
            return count;
        }
        if (memcmp((const char *)items + found * each, item, each) == 0)
            return found;
    }
}
