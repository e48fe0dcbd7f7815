#include "recording/codec/frame.h"

#include <string.h>

static const uint8_t marker[] = { 0x89, 's', 'm', 'p' };
enum { BODY_AT = 4, KEY_AT = 8, TIME_AT = 12, EVENT_AT = 20, CHECKSUM_AT = 28 };

void little_endian_put(uint8_t *out, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        out[i] = (uint8_t)(number >> 8 * i);
}

uint64_t little_endian_get(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number |= (uint64_t)bytes[i] << 8 * i;
    return number;
}

/* FNV-1a. */
static uint32_t header_checksum(const uint8_t *header)
{
    uint32_t hash = 0x811c9dc5;
    for (size_t i = 0; i < CHECKSUM_AT; i++)
        hash = (hash ^ header[i]) * 0x01000193;
    return hash;
}

void frame_put(uint8_t out[FRAME_HEADER_BYTES], const struct frame *frame)
{
    memcpy(out, marker, sizeof(marker));
    little_endian_put(out + BODY_AT, frame->body_bytes, 4);
    little_endian_put(out + KEY_AT, frame->key_distance, 4);
    little_endian_put(out + TIME_AT, frame->time_ns, 8);
    little_endian_put(out + EVENT_AT, frame->event_ns, 8);
    little_endian_put(out + CHECKSUM_AT, header_checksum(out), 4);
}

size_t frame_find(const uint8_t *bytes, size_t size, struct frame *frame)
{
    for (size_t at = 0; at + FRAME_HEADER_BYTES <= size; at++) {
        const uint8_t *header =
            memmem(bytes + at, size - at - FRAME_HEADER_BYTES + sizeof(marker), marker, sizeof(marker));
        if (!header)
            break;
        at = (size_t)(header - bytes);
        if (little_endian_get(header + CHECKSUM_AT, 4) == header_checksum(header)) {
            *frame = (struct frame){ .body_bytes = (uint32_t)little_endian_get(header + BODY_AT, 4),
                                     .key_distance = (uint32_t)little_endian_get(header + KEY_AT, 4),
                                     .time_ns = little_endian_get(header + TIME_AT, 8),
                                     .event_ns = little_endian_get(header + EVENT_AT, 8) };
            return at;
        }
    }
    return size;
}
