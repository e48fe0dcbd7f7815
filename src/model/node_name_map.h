/* The node name map of infiniband-diags: lines of a GUID and a name. Zeroed means empty. */
#pragma once

#include "base/hash_map.h"

struct name_map {
    struct map by_guid;
    LIST(const char *) names;
};

/* Modifies `text`. Returns 0, or the number of the first bad line with `*problem` set. */
size_t name_map_parse(struct name_map *map, char *text, const char **problem);
const char *name_map_find(const struct name_map *map, uint64_t guid);
void name_map_free(struct name_map *map);
