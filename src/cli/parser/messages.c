/* Warnings and errors on standard error, and the only normal way out of the program. */
#include "base/text.h"
#include "cli/parser/parser.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int usage_exit = EXIT_USAGE;
static const char *location;

void cli_set_usage_exit(int status)
{
    usage_exit = status;
}

void cli_set_location(const char *file_and_line)
{
    location = file_and_line;
}

__attribute__((format(printf, 1, 0))) static void print_message(const char *format, va_list values)
{
    char raw[1024], clean[2048];

    size_t used = strlen(FORMAT(raw, "%.500s%s", location ? location : "", location ? ": " : ""));
    vformat_into(raw + used, sizeof(raw) - used, format, values);
    fprintf(stderr, "rdmatop: %s\n", text_clean(clean, sizeof(clean), raw, sizeof(raw)));
}

#define PRINT_MESSAGE(format) \
    va_list values; \
    va_start(values, format); \
    print_message(format, values); \
    va_end(values)

void cli_warn(const char *format, ...)
{
    PRINT_MESSAGE(format);
}

void cli_refuse(const char *format, ...)
{
    PRINT_MESSAGE(format);
    cli_exit(usage_exit);
}

void cli_fail(int status, const char *format, ...)
{
    PRINT_MESSAGE(format);
    cli_exit(status);
}

void cli_exit(int status)
{
    bool lost = (fflush(stdout) || ferror(stdout)) && !status;

    if (lost)
        cli_warn("cannot write to standard output");
    _exit(lost ? EXIT_FAILURE : status);
}
