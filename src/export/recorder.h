/* Turning snapshots into the bytes of a recording. It does no I/O. */
#pragma once

#include "export/frame.h"
#include "export/packer.h"
#include "model/table.h"

/* Zeroed means ready. */
struct recorder {
    struct bytes out;   /* the caller writes this away, and sets its count to 0 */
    struct frame frame; /* of the last sample */
    struct snapshot last;
    unsigned since_key;    /* samples */
    uint32_t change_bytes; /* since the key */
    uint64_t newest_event_ns;
    struct packer sample, table;
    struct ZSTD_CCtx_s *zstd;
};

/* Each of these adds to `out`. */

/* The start of a file or stream. */
void recorder_begin(struct recorder *recorder);
/* False, with nothing added, if the sample is beyond the format's limit. */
bool recorder_add(struct recorder *recorder, const struct snapshot *snapshot);
/* The mark by which a reader knows that nothing was cut off. */
void recorder_end(struct recorder *recorder);

/* Makes the next sample stand alone. */
void recorder_forget(struct recorder *recorder);
void recorder_free(struct recorder *recorder);
