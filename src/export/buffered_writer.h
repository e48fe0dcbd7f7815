/* Buffered output for JSON, CSV and metrics, several times faster than stdio. The caller checks the FILE for errors. */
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

/* Returns room for WRITER_PIECE_BYTES. The caller adds what it wrote to `used`. */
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

/* Writes the value with no scaling and no quotes. Writes nothing if it is absent or not finite. */
void writer_put_value(struct writer *writer, struct value value, enum unit unit);
void writer_put_json(struct writer *writer, struct value value, enum unit unit);
