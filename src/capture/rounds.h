/*
 * Polls every source in turn, for every table that a capture holds. Making a capture and decoding it both use this, so
 * that they ask the same things.
 */
#pragma once

#include "backend/source.h"

struct rounds {
    struct backend backend;
    /* Called before each poll, to note or to set the time. */
    void (*start_poll)(struct io *io, unsigned round, const char *source);
    LIST(void *) states; /* by source */
    struct demand demand;
    unsigned done;
    uint64_t started_ns; /* of the last round */
};

/* `settings` must outlive it. */
void rounds_open(struct rounds *rounds, struct io *io, const struct settings *settings,
                 void (*start_poll)(struct io *io, unsigned round, const char *source));
/* The first round only gives rates something to start from. */
void rounds_poll(struct rounds *rounds);
/* The last round, as a complete sample without findings. */
void rounds_snapshot(struct rounds *rounds, struct snapshot *snapshot);
/* Waits for any read under way. */
void rounds_close(struct rounds *rounds);
