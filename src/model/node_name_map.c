#include "model/node_name_map.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define OPENING_QUOTE "“"
#define CLOSING_QUOTE "”"

enum { GUID_DIGITS = 16 };

/* Reads hex, with or without 0x, or in the four groups that sysfs prints. Returns the number of digits, or 0. */
static size_t read_hex(const char *word, uint64_t *guid)
{
    char digits[GUID_DIGITS + 1];
    size_t count = 0;

    for (word += strncasecmp(word, "0x", 2) == 0 ? 2 : 0; *word; word++) {
        if (*word == ':')
            continue;
        if (!isxdigit((unsigned char)*word) || count == GUID_DIGITS)
            return 0;
        digits[count++] = *word;
    }
    digits[count] = '\0';
    *guid = strtoull(digits, NULL, 16);
    return count;
}

/* As infiniband-diags reads it: hex after 0x, octal after 0, or else decimal. */
static bool read_number(const char *word, uint64_t *guid)
{
    char *end;

    errno = 0;
    *guid = strtoull(word, &end, 0);
    return isdigit((unsigned char)*word) && !*end && !errno;
}

/* Returns the quoted name, or the text before a comment. As in infiniband-diags, the closing quote is optional. */
static char *bare_name(char *text)
{
    char *name = text_trim(text), *end = NULL;

    if (*name == '"') {
        name += strspn(name, "\"");
        end = strchr(name, '"');
    } else if (text_starts(name, OPENING_QUOTE) || text_starts(name, CLOSING_QUOTE)) {
        name += strlen(OPENING_QUOTE);
        end = strstr(name, CLOSING_QUOTE);
    }
    *(end ? end : name + strcspn(name, "\"#")) = '\0';
    return text_trim(name);
}

/* The first line that names a GUID wins, as in infiniband-diags. */
static void add_name(struct name_map *map, uint64_t guid, const char *name)
{
    if (*name && !name_map_find(map, guid)) {
        map_put(&map->by_guid, guid, map->names.count);
        *LIST_PUSH(map->names) = name_of(name);
    }
}

static const char *parse_line(struct name_map *map, char *line)
{
    size_t length = strcspn(line, " \t\v\f\"#");
    uint64_t number, hex = 0;
    char word[64];

    FORMAT(word, "%.*s", length < sizeof(word) ? (int)length : 0, line);
    bool is_number = read_number(word, &number);
    size_t hex_digits = read_hex(word, &hex);
    if (!is_number && !hex_digits)
        return "a line must start with a GUID, such as 0x0002c90300a1b2c3";
    const char *name = bare_name(line + length);
    if (is_number)
        add_name(map, number, name);
    /* 16 digits without a letter may be decimal or hex. Only one of the two will be a node's GUID. */
    if (!is_number || hex_digits == GUID_DIGITS)
        add_name(map, hex, name);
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
