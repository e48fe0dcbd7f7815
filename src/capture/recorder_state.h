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

/* Stores an answer that has just come, and frees its bytes, if any. */
void recorder_note(struct recorder *recorder, const char *request, int error, struct byte_buffer *bytes);
/* The same for the reply to a request that was sent earlier. Returns the reply's time. */
uint64_t recorder_note_reply(struct recorder *recorder, const char *request, uint64_t sent_ns, int error,
                             struct byte_buffer *bytes);
/* Sets the functions for netlink and MADs. */
void recorder_add_channels(struct io *io);
