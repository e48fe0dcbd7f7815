/* Buffered text for the formats that programs read, several times faster than stdio. Errors stay in the stream. */
#pragma once

#include "model/field.h"

#include <stdio.h>
#include <string.h>

enum { WRITER_BYTES = 1 << 16, WRITER_PIECE_BYTES = 128 };

struct writer {
    FILE *out;
    size_t used;
    char buffer[WRITER_BYTES];
};

struct writer *writer_open(FILE *out);
void writer_flush(struct writer *writer);
void writer_close(struct writer *writer);

/* Room for one short piece; the caller adds what it wrote to `used`. */
static inline char *writer_room(struct writer *writer)
{
    if (writer->used + WRITER_PIECE_BYTES > WRITER_BYTES)
        writer_flush(writer);
    return writer->buffer + writer->used;
}

static inline void writer_put(struct writer *writer, const char *bytes, size_t length)
{
    if (writer->used + length > WRITER_BYTES)
        writer_flush(writer);
    if (length > WRITER_BYTES) {
        fwrite(bytes, 1, length, writer->out);
    } else {
        memcpy(writer->buffer + writer->used, bytes, length);
        writer->used += length;
    }
}
#define PUT(writer, literal) writer_put(writer, literal, sizeof(literal) - 1)

static inline void writer_put_text(struct writer *writer, const char *text)
{
    writer_put(writer, text, strlen(text));
}

/* Unscaled and unquoted, as every format spells it. Nothing for what is absent or not finite. */
void writer_put_value(struct writer *writer, struct value value, enum unit unit);
void writer_put_json(struct writer *writer, struct value value, enum unit unit);
