/* Encodes snapshots as the bytes of a recording. It does no I/O. */
#pragma once

#include "recording/codec/bit_packing.h"
#include "recording/codec/frame.h"
#include "recording/codec/round_of_hosts.h"

/* Zeroed means ready. */
struct encoder {
    struct byte_buffer out; /* the caller writes this out, and sets its count to 0 */
    struct frame frame;     /* of the last sample */
    struct round last;
    unsigned since_key;             /* samples since the last key sample */
    uint32_t change_bytes;          /* and their size */
    LIST(uint64_t) newest_event_ns; /* for each host */
    struct packer sample, host, table;
    struct ZSTD_CCtx_s *zstd;
};

/* These three append to `out`. */

/* Starts a file or stream, in the oldest version that can hold that many hosts. */
void encoder_begin(struct encoder *encoder, size_t host_count);
/* Adds one sample. Returns false, and adds nothing, if it is beyond the format's limits. */
bool encoder_add_round(struct encoder *encoder, const struct round *round);
/* Adds the closing mark, by which a reader knows that nothing was cut off. */
void encoder_end(struct encoder *encoder);

static inline bool encoder_add(struct encoder *encoder, const struct snapshot *snapshot)
{
    return encoder_add_round(encoder, ROUND_OF(snapshot));
}

/* Makes the next sample a key sample, which can be decoded without those before it. */
void encoder_force_key(struct encoder *encoder);
void encoder_free(struct encoder *encoder);
