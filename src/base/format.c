/* printf into a buffer of fixed size. Declared in base.h. */
#include "base/base.h"

#include <stdio.h>

/* Removes the last character of UTF-8 text if it was cut in half. */
static void drop_cut_character(char *text, size_t length)
{
    size_t start = length;

    while (start && (text[start - 1] & 0xc0) == 0x80)
        start--;
    unsigned char lead = start ? (unsigned char)text[--start] : 0;
    size_t needed = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
    if (length - start < needed)
        text[start] = '\0';
}

char *vformat_into(char *out, size_t size, const char *format, va_list values)
{
    if ((size_t)vsnprintf(out, size, format, values) >= size && size)
        drop_cut_character(out, size - 1);
    return out;
}

char *format_into(char *out, size_t size, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vformat_into(out, size, format, values);
    va_end(values);
    return out;
}
