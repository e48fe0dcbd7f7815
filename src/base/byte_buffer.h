/* A growing buffer of bytes. Zeroed means empty. */
#pragma once

#include "base/base.h"

struct byte_buffer {
    uint8_t *items;
    size_t count, capacity;
};

void byte_buffer_grow(struct byte_buffer *bytes, size_t more);
void byte_buffer_add(struct byte_buffer *bytes, const void *more, size_t size);

/* Returns the end of the data, with room for `more` bytes after it. The caller adds what it wrote to `count`. */
static inline uint8_t *byte_buffer_room(struct byte_buffer *bytes, size_t more)
{
    if (bytes->capacity - bytes->count < more)
        byte_buffer_grow(bytes, more);
    return bytes->items + bytes->count;
}
