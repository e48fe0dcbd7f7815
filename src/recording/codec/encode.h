/* Turning snapshots into the bytes of a recording. It does no I/O. */
#pragma once

#include "model/snapshot.h"
#include "recording/codec/bit_packing.h"
#include "recording/codec/frame.h"

/* Zeroed means ready. */
struct encoder {
    struct byte_buffer out; /* the caller writes this away, and sets its count to 0 */
    struct frame frame;     /* of the last sample */
    struct snapshot last;
    unsigned since_key;    /* samples */
    uint32_t change_bytes; /* since the key */
    uint64_t newest_event_ns;
    struct packer sample, table;
    struct ZSTD_CCtx_s *zstd;
};

/* Each of these adds to `out`. */

/* The start of a file or stream. */
void encoder_begin(struct encoder *encoder);
/* False, with nothing added, if the sample is beyond the format's limit. */
bool encoder_add(struct encoder *encoder, const struct snapshot *snapshot);
/* The mark by which a reader knows that nothing was cut off. */
void encoder_end(struct encoder *encoder);

/* Makes the next sample stand alone. */
void encoder_force_key(struct encoder *encoder);
void encoder_free(struct encoder *encoder);
