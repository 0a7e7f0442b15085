/* Open addressing with linear probing, at most half full. */
#include "base/map.h"

#include <stdlib.h>

static void grow(struct map *map)
{
    struct map old = *map;
    map->room = old.room ? old.room * 2 : 16;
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
    map->used += !slot->taken;
    *slot = (struct map_slot){key, index, true};
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

uint32_t map_intern(struct map *map, const void *items, uint32_t count, const void *item,
                    size_t each)
{
    uint64_t key = hash_bytes(0, item, each);
    for (uint32_t found; (found = map_get(map, key)) != NONE; key++)
        if (memcmp((const char *)items + found * each, item, each) == 0)
            return found;
    map_set(map, key, count);
    return count;
}
