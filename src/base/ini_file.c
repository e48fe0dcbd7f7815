#include "base/ini_file.h"

#include "base/text.h"

#include <ctype.h>
#include <ini.h>
#include <limits.h>
#include <string.h>

struct parser {
    const char *file, *rest;
    int line;
    ini_entry_fn *each;
    void *context;
    char *error;
    int error_line;
};

static void refuse(struct parser *parser, int line, const char *problem)
{
    format_into(parser->error, ERROR_SIZE, "%s:%d: %s", parser->file, line, problem);
    parser->error_line = line;
}

/* Gives inih the next line without its indent, which it would take for a continuation of the line before. */
static char *next_line(char *out, int size, void *stream)
{
    struct parser *parser = stream;
    char problem[64];

    if (!*parser->rest || parser->error_line)
        return NULL;
    const char *start = parser->rest + strspn(parser->rest, " \t");
    size_t length = strcspn(start, "\n");
    parser->rest = start + length + (start[length] == '\n');
    parser->line++;
    if (*start == '#' || *start == ';')
        length = 0;
    if (length + 2 >= (size_t)size) {
        refuse(parser, parser->line, FORMAT(problem, "a line may have at most %d characters", size - 3));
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
    struct parser *parser = user;
    char copies[3][256], location[PATH_MAX], problem[ERROR_SIZE] = "";
    struct ini_entry entry = { .section = lower_case(FORMAT(copies[0], "%s", section)),
                               .key = lower_case(FORMAT(copies[1], "%s", key)),
                               .value = bare_value(FORMAT(copies[2], "%s", value)),
                               .location = FORMAT(location, "%s:%d", parser->file, parser->line) };

    if (strstr(value, "“") || strstr(value, "”") || strstr(value, "\xc2\xa0") || strstr(key, "\xc2\xa0"))
        refuse(parser, parser->line, "the line has typographic quotes or a no-break space; retype them as plain ones");
    else if (!parser->each(parser->context, &entry, problem))
        refuse(parser, parser->line, problem);
    return !parser->error_line;
}

bool ini_file_parse(const char *file, const char *text, ini_entry_fn *each, void *context, char error[ERROR_SIZE])
{
    struct parser parser = { .file = file, .rest = text, .each = each, .context = context };

    parser.error = error;
    int first_bad_line = ini_parse_stream(next_line, &parser, take_entry, &parser);
    if (first_bad_line && first_bad_line != parser.error_line)
        refuse(&parser, first_bad_line, "expected [section] or name = value");
    return !parser.error_line;
}
