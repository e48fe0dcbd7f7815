/* A hash table from 64-bit keys to positions in an array that the caller keeps. Zeroed means empty. */
#pragma once

#include "base/base.h"

#define MAP_MISSING UINT32_MAX

struct map {
    uint64_t *keys;
    uint32_t *positions; /* plus one, so that zero marks a free slot */
    size_t count, capacity;
};

uint32_t map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, size_t position);
/* Frees the table and leaves it empty. */
void map_clear(struct map *map);
