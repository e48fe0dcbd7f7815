#include "report/html_escape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void put_escaped(FILE *out, const char *text)
{
    while (*text) {
        size_t plain = strcspn(text, "&<>\"'");
        fwrite(text, 1, plain, out);
        text += plain;
        if (!*text)
            return;
        fputs(*text == '&'   ? "&amp;"
              : *text == '<' ? "&lt;"
              : *text == '>' ? "&gt;"
              : *text == '"' ? "&quot;"
                             : "&#39;",
              out);
        text++;
    }
}

void html(FILE *out, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    for (; *format; format++) {
        if (*format != '%' || *++format == '%')
            putc(*format, out);
        else if (*format == 's')
            put_escaped(out, va_arg(values, const char *));
        else if (*format == 'u')
            fprintf(out, "%u", va_arg(values, unsigned));
        else if (*format == 'z' && *++format == 'u')
            fprintf(out, "%zu", va_arg(values, size_t));
        else if (*format == 'g')
            fprintf(out, "%g", rint(va_arg(values, double) * 100) / 100);
        else
            abort();
    }
    va_end(values);
}
