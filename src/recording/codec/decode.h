/* Turning the bytes of a recording into snapshots, as they arrive. The bytes may be cut, damaged or hostile. */
#pragma once

#include "recording/codec/bit_packing.h"
#include "recording/codec/frame.h"
#include "recording/codec/round.h"

#include <sys/types.h>

enum decoder_step {
    DECODER_NEEDS_INPUT, /* it needs more bytes */
    DECODER_SAMPLE,      /* `snapshot` and `frame` are the next sample's */
    DECODER_DAMAGED,     /* something is lost; it goes on from the next sample that stands alone */
    DECODER_REFUSED,     /* it cannot go on */
};

/* Zeroed means at the start of a recording. */
struct decoder {
    table_set unwanted; /* not decoded */
    size_t noise_bytes; /* how much may come before the signature, such as a login's greeting */

    struct round round;
    struct snapshot snapshot; /* the first of the round, and borrowed from it */
    struct frame frame;
    char problem[120]; /* for the last two steps */
    bool begun;        /* the signature has been read */
    bool closed;       /* the last thing read was the closing mark */

    struct byte_buffer input;
    size_t input_at;
    uint64_t next_key_distance; /* that a sample must have to build on `snapshot`; 0 if none can */
    bool in_damage;
};

void decoder_add(struct decoder *decoder, const void *bytes, size_t size);
/* The same with one read(2), whose result it returns. */
ssize_t decoder_read(struct decoder *decoder, int fd);
/* The same for at most `most` bytes at that offset. */
ssize_t decoder_read_at(struct decoder *decoder, int fd, uint64_t offset, uint64_t most);
enum decoder_step decoder_next(struct decoder *decoder);
/* Drops the input, to go on at another sample of the same recording. */
void decoder_jump(struct decoder *decoder);
void decoder_free(struct decoder *decoder);
/* Bytes that were added and have not been used. */
static inline size_t decoder_unused(const struct decoder *decoder)
{
    return decoder->input.count - decoder->input_at;
}

/* The wall time inside a sample's body, which needs no other sample. Leaves it alone if the body is damaged. */
void decoder_peek_time(const uint8_t *body, size_t size, uint64_t *wall_ns);
