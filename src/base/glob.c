#include "base/glob.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

bool is_glob(const char *text)
{
    return strpbrk(text, "*?[");
}

/*
 * Whether the brackets at `open` list numbers, as [8-12] does, and not characters, as [0-3] and [02] do. If so,
 * `*holds` says whether `number` is among them.
 */
static bool read_range(const char *open, unsigned long number, bool *holds)
{
    bool several_digits = false, several_numbers = false;
    char *at = (char *)open;

    *holds = false;
    do {
        unsigned long ends[2];
        for (int end = 0; end < 2; end++) {
            size_t digits = strspn(at + 1, DIGITS);
            if (!digits)
                return false;
            several_digits |= digits > 1;
            ends[end] = ends[1] = strtoul(at + 1, &at, 10);
            several_numbers |= *at != ']';
            if (*at != '-')
                break;
        }
        if (ends[1] < ends[0])
            return false;
        *holds |= number >= ends[0] && number <= ends[1];
    } while (*at == ',');
    return *at == ']' && several_digits && several_numbers;
}

static const char *first_range(const char *glob)
{
    for (bool holds; *glob; glob++) {
        if (*glob == '\\' && glob[1])
            glob++;
        else if (*glob == '[' && read_range(glob, 0, &holds))
            return glob;
    }
    return NULL;
}

/* Tries the first numeric range against each run of digits in the name. Only a few ranges are tried, for speed. */
/* NOLINTNEXTLINE(misc-no-recursion): `ranges_left` bounds it. */
static bool matches(const char *glob, const char *name, int flags, int ranges_left)
{
    enum { LONGEST = 256 };
    const char *open = ranges_left ? first_range(glob) : NULL;
    char glob_start[LONGEST], name_start[LONGEST];

    if (!open)
        return fnmatch(glob, name, flags) == 0;
    FORMAT(glob_start, "%.*s", (int)(open - glob), glob);
    for (const char *digit = name; (digit = strpbrk(digit, DIGITS)) && digit - name < LONGEST; digit++) {
        /* In gpu1[01-16] the range may start inside a run of digits; in gpu*[01-16] it may not. */
        if (digit > name && isdigit((unsigned char)digit[-1]) && !(open > glob && isdigit((unsigned char)open[-1])))
            continue;
        char *rest;
        bool holds;
        read_range(open, strtoul(digit, &rest, 10), &holds);
        if (holds && fnmatch(glob_start, FORMAT(name_start, "%.*s", (int)(digit - name), name), flags) == 0 &&
            matches(strchr(open, ']') + 1, rest, flags, ranges_left - 1))
            return true;
    }
    return false;
}

bool glob_matches(const char *glob, const char *name, int flags)
{
    enum { MAX_RANGES = 4 };
    return matches(glob, name, flags, MAX_RANGES);
}

size_t item_length(const char *list, const char *separators)
{
    const char *end = list;

    for (; *end && !strchr(separators, *end); end++) {
        if (*end == '\\' && end[1])
            end++;
        else if (*end == '[' && strchr(end, ']'))
            end = strchr(end, ']');
    }
    return (size_t)(end - list);
}

bool item_next(const char **list, const char *separators, char *item, size_t size)
{
    while (**list && (strchr(separators, **list) || isspace((unsigned char)**list)))
        ++*list;
    const char *start = *list;
    size_t length = item_length(start, separators);
    *list += length;
    while (length && isspace((unsigned char)start[length - 1]))
        length--;
    format_into(item, size, "%.*s", (int)length, start);
    return length;
}
