#include "model/name_map.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Hex, with or without 0x, or in the four groups that sysfs prints. */
static char *take_guid(char *text, uint64_t *guid)
{
    char digits[17];
    size_t count = 0;

    if (strncasecmp(text, "0x", 2) == 0)
        text += 2;
    for (; *text && strchr("0123456789abcdefABCDEF:", *text); text++) {
        if (*text != ':' && count == 16)
            return NULL;
        if (*text != ':')
            digits[count++] = *text;
    }
    digits[count] = '\0';
    *guid = strtoull(digits, NULL, 16);
    return count && (!*text || strchr(" \t\"", *text)) ? text : NULL;
}

static const char *parse_line(struct name_map *map, char *line)
{
    uint64_t guid;
    char *name = take_guid(line, &guid);

    if (!name)
        return "a line must start with a GUID, such as 0x0002c90300a1b2c3";
    name = text_trim(name);
    if (text_starts(name, "“") || text_starts(name, "”"))
        return "the name needs straight quotes (\"), not typographic ones";
    if (*name == '"' && !strchr(++name, '"'))
        return "the name's closing quote is missing";
    name[strcspn(name, name[-1] == '"' ? "\"" : "#")] = '\0';
    if (!*(name = text_trim(name)))
        return "a name must follow the GUID";
    /* The first line for a GUID wins, as in infiniband-diags. */
    if (!name_map_find(map, guid)) {
        map_put(&map->by_guid, guid, map->names.count);
        *LIST_PUSH(map->names) = name_of(name);
    }
    return NULL;
}

size_t name_map_parse(struct name_map *map, char *text, const char **problem)
{
    for (size_t number = 1; text; number++) {
        char *line = text_trim(strsep(&text, "\n"));
        if (*line && *line != '#' && (*problem = parse_line(map, line)))
            return number;
    }
    return 0;
}

const char *name_map_find(const struct name_map *map, uint64_t guid)
{
    uint32_t at = map_get(&map->by_guid, guid);
    return at == MAP_MISSING ? NULL : map->names.items[at];
}

void name_map_free(struct name_map *map)
{
    map_clear(&map->by_guid);
    free(map->names.items);
}
