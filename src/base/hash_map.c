#include "base/hash_map.h"

#include <stdlib.h>

static size_t slot_of(const struct map *map, uint64_t key)
{
    size_t slot = hash_mix(key) & (map->capacity - 1);
    while (map->positions[slot] && map->keys[slot] != key)
        slot = (slot + 1) & (map->capacity - 1);
    return slot;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = MAX(16, old.capacity * 2);
    map->keys = allocate(map->capacity, sizeof(*map->keys));
    map->positions = allocate(map->capacity, sizeof(*map->positions));
    for (size_t i = 0; i < old.capacity; i++) {
        if (!old.positions[i])
            continue;
        size_t slot = slot_of(map, old.keys[i]);
        map->keys[slot] = old.keys[i];
        map->positions[slot] = old.positions[i];
    }
    map_clear(&old);
}

uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? map->positions[slot_of(map, key)] - 1 : MAP_MISSING;
}

void map_put(struct map *map, uint64_t key, size_t position)
{
    if (map->count * 4 >= map->capacity * 3)
        grow(map);
    size_t slot = slot_of(map, key);
    map->count += !map->positions[slot];
    map->keys[slot] = key;
    map->positions[slot] = (uint32_t)position + 1;
}

void map_clear(struct map *map)
{
    free(map->keys);
    free(map->positions);
    *map = (struct map){ 0 };
}
