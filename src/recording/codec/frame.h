/* A recording's signature and the header before each sample. See docs/internals/recording-format.md. */
#pragma once

#include "base/base.h"

#define RECORDING_SIGNATURE "\x89RDMATOP"
/* Version 2 adds FORM_HOST. A recording of one host is written as version 1, which every release reads. */
enum { VERSION_ONE_HOST = 1, VERSION_MANY_HOSTS = 2 };
enum { SIGNATURE_BYTES = 8, PREAMBLE_BYTES = 12, FRAME_HEADER_BYTES = 32 };
/* The largest sample, both before and after compression. */
#define FRAME_MAX_BYTES ((size_t)128 << 20)

/* How a sample holds a table. FORM_HOST takes the place of a table, with no name, and holds another host. */
enum table_form { FORM_UNCHANGED, FORM_WHOLE, FORM_CHANGES, FORM_HOST };

struct frame {
    uint32_t body_bytes;   /* 0 in the mark that closes a recording */
    uint32_t key_distance; /* bytes back to the last key sample; 0 in a key sample */
    /* The `full_` members are set only in the closing mark of a file that was rotated for being full. */
    union {
        uint64_t time_ns; /* the wall time; but see sample_index.c for files of release 0.1.0 */
        uint64_t full_age_ns;
    };
    union {
        uint64_t event_ns;   /* the time of the latest sample so far that brought an event, or 0 */
        uint64_t full_bytes; /* the size of the file had one more sample been added */
    };
};

static inline uint64_t frame_bytes(const struct frame *frame)
{
    return FRAME_HEADER_BYTES + (uint64_t)frame->body_bytes;
}

void frame_put(uint8_t out[FRAME_HEADER_BYTES], const struct frame *frame);
/* Returns the position of the first valid header, and fills `frame` from it. Returns `size` if there is none. */
size_t frame_find(const uint8_t *bytes, size_t size, struct frame *frame);

void little_endian_put(uint8_t *out, uint64_t number, size_t size);
uint64_t little_endian_get(const uint8_t *bytes, size_t size);
