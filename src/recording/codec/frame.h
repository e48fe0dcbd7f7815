/* A recording's signature, and the header before each sample. docs/internals/recording-format.md has the format. */
#pragma once

#include "base/base.h"

#define RECORDING_SIGNATURE "\x89RDMATOP"
/* Version 2 adds FORM_HOST. A recording of one host is written as version 1, which every release reads. */
enum { VERSION_ONE_HOST = 1, VERSION_MANY_HOSTS = 2 };
enum { SIGNATURE_BYTES = 8, PREAMBLE_BYTES = 12, FRAME_HEADER_BYTES = 32 };
/* Of one sample, compressed or not. */
#define FRAME_MAX_BYTES ((size_t)128 << 20)

/* How a sample holds a table. FORM_HOST takes the place of a table, with no name, and holds another host. */
enum table_form { FORM_UNCHANGED, FORM_WHOLE, FORM_CHANGES, FORM_HOST };

struct frame {
    uint32_t body_bytes;   /* 0 in the mark that closes a recording */
    uint32_t key_distance; /* bytes back to the last sample that stands alone; 0 if this one does */
    /* The second of each pair is in the mark that closes a full file, and is 0 in other marks. */
    union {
        uint64_t time_ns; /* the wall time; but see sample_index.c for files of release 0.1.0 */
        uint64_t full_age_ns;
    };
    union {
        uint64_t event_ns;   /* the time of the latest sample so far that brought an event, or 0 */
        uint64_t full_bytes; /* the size that one more sample would have given it */
    };
};

static inline uint64_t frame_bytes(const struct frame *frame)
{
    return FRAME_HEADER_BYTES + (uint64_t)frame->body_bytes;
}

void frame_put(uint8_t out[FRAME_HEADER_BYTES], const struct frame *frame);
/* The position of the first sound header, which fills `frame`; or `size` if there is none. */
size_t frame_find(const uint8_t *bytes, size_t size, struct frame *frame);

void little_endian_put(uint8_t *out, uint64_t number, size_t size);
uint64_t little_endian_get(const uint8_t *bytes, size_t size);
