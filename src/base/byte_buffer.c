#include "base/byte_buffer.h"

#include <string.h>

void byte_buffer_grow(struct byte_buffer *bytes, size_t more)
{
    bytes->capacity = MAX(bytes->count + more, bytes->capacity + bytes->capacity / 2 + 64);
    bytes->items = reallocate(bytes->items, bytes->capacity, 1);
}

void byte_buffer_add(struct byte_buffer *bytes, const void *more, size_t size)
{
    if (size)
        memcpy(byte_buffer_room(bytes, size), more, size);
    bytes->count += size;
}
