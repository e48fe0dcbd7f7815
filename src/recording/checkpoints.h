/*
 * Makes a step back quick. Samples can only be decoded forwards, from a key sample that may be far behind. So while the
 * screen is paused, a thread decodes a few of the samples just before it, and a step starts from one of those.
 */
#pragma once

#include "recording/seek.h"

#include <pthread.h>

enum { MAX_CHECKPOINTS = 3 };

/* Zeroed means that there are none. Only one thread may call the functions below. */
struct checkpoints {
    const struct seeker *seeker; /* set when the thread starts, which uses only its descriptor */
    pthread_mutex_t lock;        /* guards all below */
    pthread_cond_t changed;
    struct checkpoint {
        struct sample_position position;
        struct round round; /* empty until it is decoded, and if it cannot be */
        bool is_due;
    } nearest_first[MAX_CHECKPOINTS];
    unsigned generation; /* counts the times that all were dropped */
};

/* Keeps checkpoints for the samples before `shown` from now on, and drops any others. It does not wait for them. */
void checkpoints_prepare(struct checkpoints *checkpoints, const struct seeker *seeker,
                         const struct sample_position *shown);
/* Frees their memory. Also call it when the descriptor has been switched to another file. */
void checkpoints_drop(struct checkpoints *checkpoints);
/*
 * Moves a decoder to a checkpoint if that shortens its way to `wanted`, and waits for one that is being decoded. The
 * arguments are as for seeker_load.
 */
void checkpoints_approach(struct checkpoints *checkpoints, const struct sample_position *wanted,
                          struct decoder *decoder, struct sample_position *loaded);
