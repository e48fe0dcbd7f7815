#include "backend/host/process_command_line.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define MASK "***"

static bool ends_with(const char *start, const char *end, const char *ending)
{
    size_t length = strlen(ending);
    return (size_t)(end - start) >= length && strncasecmp(end - length, ending, length) == 0;
}

/* strchr also matches the NUL that ends an argument. */
static bool is_separator(char character)
{
    return strchr("=: \"'", character);
}

/* The length of the secret that starts at `at`, going by the text before it; 0 if none does. */
static size_t secret_length(const char *raw, const char *at)
{
    static const char *const names[] = { "token", "secret", "password", "passwd",    "passphrase", "authorization",
                                         "-key",  "_key",   "apikey",   "secretkey", "accesskey" };
    const char *name_end = at;

    while (name_end > raw && !is_separator(*at) && is_separator(name_end[-1]))
        name_end--;
    bool is_value = name_end < at && (at[-1] == '=' || !text_starts(at, "--"));
    for (size_t i = 0; is_value && i < ARRAY_LEN(names); i++)
        if (ends_with(raw, name_end, names[i]))
            return strlen(at);
    const char *login_end = ends_with(raw, at, "://") ? memrchr(at, '@', strcspn(at, "/ ")) : NULL;
    return login_end ? (size_t)(login_end - at) : 0;
}

void process_command_line(char *out, size_t size, const char *raw, size_t length)
{
    char *line = allocate(length + 1, sizeof(MASK)), *end = line;

    for (const char *at = raw; at < raw + length;) {
        size_t secret = secret_length(raw, at);
        if (secret)
            end = stpcpy(end, MASK);
        else if (*at || at + 1 < raw + length)
            *end++ = (char)(*at ? *at : ' ');
        at += MAX(secret, 1);
    }
    text_clean(out, size, line, (size_t)(end - line));
    free(line);
}
