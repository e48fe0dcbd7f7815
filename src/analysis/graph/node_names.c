#include "analysis/graph/node_names.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool node_names_its_host(const struct graph_node *node)
{
    return node->type == NODE_CA && !node->is_aggregation_node && node->name && !node->name_shared;
}

int host_name_length(const char *node_name)
{
    return (int)strcspn(node_name, " ");
}

static uint64_t hash_host_name(const char *node_name, bool with_digits)
{
    uint64_t key = 0;

    for (const unsigned char *letter = (const unsigned char *)node_name; *letter && *letter != ' '; letter++)
        key = with_digits || !isdigit(*letter) ? hash_mix(key + *letter) : key;
    return key;
}

uint64_t host_key(const char *node_name)
{
    return hash_host_name(node_name, true);
}

uint64_t host_family_key(const char *node_name)
{
    return hash_host_name(node_name, false);
}

uint64_t spelling_key(const char *name)
{
    uint64_t key = 0;
    bool after_separator = false;

    for (const unsigned char *letter = (const unsigned char *)name; *letter; letter++) {
        bool is_separator = *letter == ' ' || *letter == '/' || *letter == ':';
        if (!is_separator)
            key = hash_mix(key + (unsigned)tolower(*letter) + (after_separator && key ? 256 : 0));
        after_separator = is_separator;
    }
    return key | 1;
}

/* A managed switch calls itself "MF0;NAME:MODEL/U1". */
static uint64_t managed_switch_key(const char *name)
{
    const char *start = strchr(name, ';');
    return start ? spelling_key(words_of("%.*s", (int)strcspn(start + 1, ":"), start + 1).text) : 0;
}

struct node_aliases node_aliases(const char *name, uint64_t guid, const char *other_name)
{
    struct node_aliases aliases = { .full = { other_name ? spelling_key(other_name) : 0 } };

    if (!name)
        return aliases;
    int host_length = host_name_length(name), short_length = (int)strcspn(name, " .");
    aliases.full[1] = spelling_key(name);
    aliases.full[2] = spelling_key(words_of("%s #%06" PRIx64, name, guid & 0xffffff).text);
    aliases.partial[0] = managed_switch_key(name);
    aliases.partial[1] = spelling_key(words_of("%.*s", host_length, name).text);
    /* The same without the host's domain. */
    aliases.partial[2] = spelling_key(words_of("%.*s", short_length, name).text);
    aliases.partial[3] = spelling_key(words_of("%.*s%s", short_length, name, name + host_length).text);
    return aliases;
}

bool aliases_have_full(const struct node_aliases *aliases, uint64_t key)
{
    for (size_t i = 0; i < ARRAY_LEN(aliases->full); i++)
        if (aliases->full[i] == key)
            return true;
    return false;
}

bool aliases_have(const struct node_aliases *aliases, uint64_t key)
{
    for (size_t i = 0; i < ARRAY_LEN(aliases->partial); i++)
        if (aliases->partial[i] == key)
            return true;
    return aliases_have_full(aliases, key);
}

uint64_t guid_as_typed(const char *text)
{
    enum { GUID_DIGITS = 16 };
    bool is_marked = strncasecmp(text, "0x", 2) == 0;
    char digits[GUID_DIGITS + 1] = "";
    size_t count = 0;

    for (text += is_marked || words_have_prefix("S- H- R-", text) ? 2 : 0; *text; text++) {
        if (*text == ':')
            continue;
        if (!isxdigit((unsigned char)*text) || count == GUID_DIGITS)
            return 0;
        digits[count++] = *text;
    }
    return is_marked || count == GUID_DIGITS ? strtoull(digits, NULL, 16) : 0;
}
