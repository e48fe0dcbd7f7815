#include "export/buffered_writer.h"

#include "base/text.h"
#include "model/units.h"

#include <math.h>
#include <stdlib.h>

enum { SIGNIFICANT_DIGITS = 7 };

struct writer *writer_open(FILE *out)
{
    struct writer *writer = reallocate(NULL, 1, sizeof(*writer));

    writer->out = out;
    writer->used = 0;
    return writer;
}

void writer_flush(struct writer *writer)
{
    fwrite(writer->buffer, 1, writer->used, writer->out);
    writer->used = 0;
}

void writer_close(struct writer *writer)
{
    writer_flush(writer);
    free(writer);
}

/* Rates are stored as floats, so digits beyond the seventh would be noise. */
static void put_real(struct writer *writer, double number)
{
    char *out = writer_room(writer);

    if (number >= 0 && number < 1e18 && (number >= 1e6 || number == rint(number))) {
        uint64_t whole = (uint64_t)(number + 0.5), step = 1;
        while (whole / step >= 10000000)
            step *= 10;
        writer->used += text_put_decimal(out, (whole + step / 2) / step * step);
        PUT(writer, ".0");
    } else if (isfinite(number)) {
        writer->used +=
            strlen(format_into(out, WRITER_PIECE_BYTES, "%.*g", number >= 1e18 ? 17 : SIGNIFICANT_DIGITS, number));
        if (!strpbrk(out, ".e"))
            PUT(writer, ".0");
    }
}

void writer_put_value(struct writer *writer, struct value value, enum unit unit)
{
    char text[VALUE_TEXT_SIZE];

    if (value.type == VALUE_ABSENT)
        return;
    if (value.type == VALUE_TEXT) {
        writer_put_text(writer, value.text);
    } else if (value.type == VALUE_BOOL) {
        writer_put_text(writer, value.whole ? "true" : "false");
    } else if (unit == UNIT_GUID || unit == UNIT_TIME) {
        writer_put_text(writer, unit == UNIT_GUID ? value_format(text, value, unit) : time_format(text, value.whole));
    } else if (value.type == VALUE_REAL || value.whole > INT64_MAX) { /* many parsers have only signed integers */
        put_real(writer, value_number(value));
    } else {
        char *out = writer_room(writer);
        writer->used += text_put_decimal(out, value.whole);
    }
}

/* Text is already valid UTF-8 with no control character, so only quotes and backslashes need an escape. */
static void put_json_text(struct writer *writer, const char *text)
{
    PUT(writer, "\"");
    while (*text) {
        char *start = writer_room(writer), *out = start;
        for (; *text && out < start + WRITER_PIECE_BYTES - 1; *out++ = *text++)
            if (*text == '"' || *text == '\\')
                *out++ = '\\';
        writer->used += (size_t)(out - start);
    }
    PUT(writer, "\"");
}

void writer_put_json(struct writer *writer, struct value value, enum unit unit)
{
    if (value.type == VALUE_ABSENT || (value.type == VALUE_REAL && !isfinite(value.real))) {
        PUT(writer, "null");
    } else if (value.type == VALUE_TEXT) {
        put_json_text(writer, value.text);
    } else if (unit == UNIT_GUID || unit == UNIT_TIME) {
        PUT(writer, "\"");
        writer_put_value(writer, value, unit);
        PUT(writer, "\"");
    } else {
        writer_put_value(writer, value, unit);
    }
}
