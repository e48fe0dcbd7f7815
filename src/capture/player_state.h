/* What the player's files share. */
#pragma once

#include "capture/answer_clock.h"
#include "capture/player.h"
#include "capture/rounds.h"

struct player {
    struct io io;
    struct settings settings;
    struct answer_clock clock;
    struct rounds rounds;

    pthread_mutex_t lock; /* guards look-ups */
    struct capture *capture;
};

/* Finds an answer and leaves the clock alone. One that another poll got has no time. */
struct io_answer player_find(struct io *io, const char *request);
/* Moves the clock on to the answer's time, and returns it. */
struct io_answer player_take(struct io *io, struct io_answer answer);

static inline struct io_answer player_ask(struct io *io, const char *request)
{
    return player_take(io, player_find(io, request));
}

/* These set the functions for one kind of channel. */
void player_add_netlink(struct io *io);
void player_add_mads(struct io *io);
