/* Decodes a recording into snapshots as its bytes arrive. They may be truncated, damaged or malicious. */
#pragma once

#include "recording/codec/bit_packing.h"
#include "recording/codec/frame.h"
#include "recording/codec/round_of_hosts.h"

#include <sys/types.h>

enum decoder_step {
    DECODER_NEEDS_INPUT,
    DECODER_SAMPLE,  /* `round` and `frame` hold the next sample */
    DECODER_DAMAGED, /* some samples are lost; decoding resumes at the next key sample */
    DECODER_REFUSED, /* decoding cannot continue */
};

/* Zeroed means at the start of a recording. */
struct decoder {
    table_set unwanted; /* not decoded */
    bool reuses_rows;   /* changes rows in place if nobody else holds them, so `round` is useless after damage */
    size_t noise_bytes; /* how much may come before the signature, such as a login's greeting */

    struct round round;
    struct snapshot snapshot; /* the first of the round, and borrowed from it */
    struct frame frame;
    char problem[120]; /* set with DECODER_DAMAGED and DECODER_REFUSED */
    bool begun;        /* the signature has been read */
    bool closed;       /* the last thing read was the closing mark */

    struct byte_buffer input;
    size_t input_at;
    uint64_t next_key_distance; /* the key distance of a sample that follows `round`; 0 if none may */
    bool in_damage;
};

void decoder_add(struct decoder *decoder, const void *bytes, size_t size);
/* Adds the bytes of one read(2), and returns its result. */
ssize_t decoder_read(struct decoder *decoder, int fd);
/* The same with pread(2), for at most `most` bytes. */
ssize_t decoder_read_at(struct decoder *decoder, int fd, uint64_t offset, uint64_t most);
enum decoder_step decoder_next(struct decoder *decoder);
/* Drops the buffered input, to continue at another sample of the same recording. */
void decoder_jump(struct decoder *decoder);
/* Continues after a sample that was decoded earlier. */
void decoder_resume(struct decoder *decoder, const struct round *round, const struct frame *frame);
void decoder_free(struct decoder *decoder);
/* Bytes that were added and have not been used. */
static inline size_t decoder_unused(const struct decoder *decoder)
{
    return decoder->input.count - decoder->input_at;
}

/* Reads the wall time in a sample's body, without other samples. Leaves `wall_ns` unchanged if it is damaged. */
void decoder_peek_time(const uint8_t *body, size_t size, uint64_t *wall_ns);
