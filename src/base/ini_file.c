#include "base/ini_file.h"

#include "base/text.h"

#include <ctype.h>
#include <ini.h>
#include <limits.h>
#include <string.h>

struct reading {
    const char *file, *rest;
    int line;
    ini_entry_fn *each;
    void *context;
    char *error;
    int error_line;
};

static void refuse(struct reading *reading, int line, const char *problem)
{
    format_into(reading->error, ERROR_SIZE, "%s:%d: %s", reading->file, line, problem);
    reading->error_line = line;
}

/* Gives inih the next line without its indent, which it would take for a continuation of the line before. */
static char *next_line(char *out, int size, void *stream)
{
    struct reading *reading = stream;
    char problem[64];

    if (!*reading->rest || reading->error_line)
        return NULL;
    const char *start = reading->rest + strspn(reading->rest, " \t");
    size_t length = strcspn(start, "\n");
    reading->rest = start + length + (start[length] == '\n');
    reading->line++;
    if (*start == '#' || *start == ';')
        length = 0;
    if (length + 2 >= (size_t)size) {
        refuse(reading, reading->line, FORMAT(problem, "a line may have at most %d characters", size - 3));
        return NULL;
    }
    return format_into(out, (size_t)size, "%.*s\n", (int)length, start);
}

static char *lower_case(char *text)
{
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return text_trim(text);
}

/* Strips a trailing "# comment" and surrounding quotes. A colour such as #ff8800 is not a comment. */
static char *bare_value(char *value)
{
    char *comment = strstr(value, " # ");

    if (comment || (comment = strstr(value, "\t# ")))
        *comment = '\0';
    size_t length = strlen(value = text_trim(value));
    if (length >= 2 && strchr("\"'", *value) && value[length - 1] == *value) {
        value[length - 1] = '\0';
        value++;
    }
    return value;
}

static int take_entry(void *user, const char *section, const char *key, const char *value)
{
    struct reading *reading = user;
    char copies[3][256], location[PATH_MAX], problem[ERROR_SIZE] = "";
    struct ini_entry entry = { lower_case(FORMAT(copies[0], "%s", section)), lower_case(FORMAT(copies[1], "%s", key)),
                               bare_value(FORMAT(copies[2], "%s", value)),
                               FORMAT(location, "%s:%d", reading->file, reading->line) };

    if (strstr(value, "“") || strstr(value, "”") || strstr(value, "\xc2\xa0") || strstr(key, "\xc2\xa0"))
        refuse(reading, reading->line,
               "the line has typographic quotes or a no-break space; retype them as plain ones");
    else if (!reading->each(reading->context, &entry, problem))
        refuse(reading, reading->line, problem);
    return !reading->error_line;
}

bool ini_file_parse(const char *file, const char *text, ini_entry_fn *each, void *context, char error[ERROR_SIZE])
{
    struct reading reading = { file, text, .each = each, .context = context };

    reading.error = error;
    int first_bad_line = ini_parse_stream(next_line, &reading, take_entry, &reading);
    if (first_bad_line && first_bad_line != reading.error_line)
        refuse(&reading, first_bad_line, "expected [section] or name = value");
    return !reading.error_line;
}
