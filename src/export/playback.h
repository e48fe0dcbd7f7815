/* Turning the bytes of a recording into snapshots, as they arrive. The bytes may be cut, damaged or hostile. */
#pragma once

#include "export/frame.h"
#include "export/packer.h"
#include "model/table.h"

#include <sys/types.h>

enum playback_step {
    PLAYBACK_HUNGRY,  /* it needs more bytes */
    PLAYBACK_SAMPLE,  /* `snapshot` and `frame` are the next sample's */
    PLAYBACK_DAMAGED, /* something is lost; it goes on from the next sample that stands alone */
    PLAYBACK_REFUSED, /* it cannot go on */
};

/* Zeroed means at the start of a recording. */
struct playback {
    table_set unwanted; /* not decoded */
    size_t noise_bytes; /* how much may come before the signature, such as a login's greeting */

    struct snapshot snapshot;
    struct frame frame;
    char problem[120]; /* for the last two steps */
    bool begun;        /* the signature has been read */
    bool closed;       /* the last thing read was the closing mark */

    struct bytes input;
    size_t input_at;
    uint64_t next_key_distance; /* that a sample must have to build on `snapshot`; 0 if none can */
    bool lost;
};

void playback_add(struct playback *playback, const void *bytes, size_t size);
/* The same with one read(2), whose result it returns. */
ssize_t playback_read(struct playback *playback, int fd);
/* The same for at most `most` bytes at that offset. */
ssize_t playback_read_at(struct playback *playback, int fd, uint64_t offset, uint64_t most);
enum playback_step playback_next(struct playback *playback);
/* Drops the input, to go on at another sample of the same recording. */
void playback_jump(struct playback *playback);
void playback_free(struct playback *playback);
/* Bytes that were added and have not been used. */
static inline size_t playback_unused(const struct playback *playback)
{
    return playback->input.count - playback->input_at;
}

/* The wall time inside a sample's body, which needs no other sample. Leaves it alone if the body is damaged. */
void playback_peek_time(const uint8_t *body, size_t size, uint64_t *wall_ns);
