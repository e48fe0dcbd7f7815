#include "base/hostlist.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ", \t\r\n"
#define REFUSE(...) (FORMAT(list->error, __VA_ARGS__), -EINVAL)

int hostlist_add(struct hostlist *list, const char *name, size_t length)
{
    if (list->names.count == HOSTLIST_MAX_HOSTS)
        return REFUSE("a list may name at most %d hosts", HOSTLIST_MAX_HOSTS);
    *LIST_PUSH(list->names) = memcpy(allocate(length + 1, 1), name, length);
    return 0;
}

/* Adds every name that consists of `name` and an expansion of `pattern`. */
/* NOLINTNEXTLINE(misc-no-recursion): each level lengthens a name that is bounded. */
static int expand(struct hostlist *list, char *name, size_t length, const char *pattern, const char *end)
{
    enum { MAX_DIGITS = 9 };

    for (; pattern < end && *pattern != '['; pattern++) {
        if (*pattern == ']')
            return REFUSE("a ] has no [");
        if (length + MAX_DIGITS >= HOSTLIST_MAX_NAME)
            return REFUSE("a host name is too long");
        name[length++] = *pattern;
    }
    if (pattern == end)
        return hostlist_add(list, name, length);
    const char *close = memchr(pattern, ']', (size_t)(end - pattern));
    if (!close || length + MAX_DIGITS >= HOSTLIST_MAX_NAME)
        return REFUSE(close ? "a host name is too long" : "a [ is not closed");
    while (pattern < close) {
        const char *digits = pattern + 1 + strspn(pattern + 1, " ");
        char *after;
        unsigned long first = strtoul(digits, &after, 10), last = first;
        int width = (int)(after - digits);
        if (*after == '-' && isdigit((unsigned char)after[1]))
            last = strtoul(after + 1, &after, 10);
        if (!isdigit((unsigned char)*digits) || (*after != ',' && after != close) || last < first ||
            width > MAX_DIGITS || last > 999999999)
            return REFUSE("a range must be rising numbers, as in [01-16,20]");
        for (unsigned long number = first; number <= last; number++) {
            size_t added = strlen(format_into(name + length, MAX_DIGITS + 1, "%0*lu", width, number));
            int error = expand(list, name, length + added, close + 1, end);
            if (error)
                return error;
        }
        pattern = after;
    }
    return 0;
}

int hostlist_parse(struct hostlist *list, const char *text)
{
    char name[HOSTLIST_MAX_NAME + 1];

    *list = (struct hostlist){ 0 };
    while (*(text += strspn(text, SEPARATORS))) {
        const char *end = text;
        for (bool bracketed = false; *end && (bracketed || !strchr(SEPARATORS, *end)); end++)
            bracketed = *end == '[' || (bracketed && *end != ']');
        int error = expand(list, name, 0, text, end);
        if (error)
            return error;
        text = end;
    }
    return 0;
}

void hostlist_free(struct hostlist *list)
{
    LIST_EACH (name, list->names)
        free(*name);
    free(list->names.items);
    list->names = (__typeof__(list->names)){ 0 };
}
