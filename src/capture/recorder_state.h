/* What the recorder's files share. */
#pragma once

#include "capture/answer_clock.h"
#include "capture/recorder.h"

struct recorder {
    struct io io;
    struct io *machine;
    struct capture_header header;
    struct answer_clock clock;
    struct rounds rounds;

    pthread_mutex_t lock;          /* guards the two below */
    struct capture_writer *writer; /* NULL once it is finished */
    uint64_t last_ns;              /* of the last line */
};

static inline struct recorder *recorder_of(struct io *io)
{
    return (struct recorder *)io;
}

/* Stores an answer that has just come, and frees its bytes, if any. Returns its time. */
uint64_t recorder_note(struct recorder *recorder, const char *request, int error, struct byte_buffer *bytes);
/* Sets the functions for netlink and MADs. */
void recorder_add_channels(struct io *io);
