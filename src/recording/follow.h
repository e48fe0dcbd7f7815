/*
 * Follows a recording through its rotations. A file is identified by its first bytes, which hold the time of its first
 * sample, so it is found again whether it was renamed, or copied and truncated.
 */
#pragma once

#include "recording/codec/frame.h"

#include <limits.h>

#define FOLLOW_PERIOD (100 * MILLISECOND)

struct file_start {
    uint8_t bytes[PREAMBLE_BYTES + FRAME_HEADER_BYTES];
    uint64_t time_ns;
    bool known;
};

struct follower {
    char path[PATH_MAX]; /* empty if nothing is followed */
    int fd;              /* the caller's; dup3 points it at each file in turn */
    struct file_start start;
    bool fell_behind; /* the last move skipped files that were deleted before we read them */
};

void follower_start(struct follower *follower, const char *path, int fd);
/* Whether `fd` still holds the same recording, and was not truncated. */
bool follower_is_intact(struct follower *follower);
/* Whether the recorder has moved to a newer file. If so, read the rest of this one, then call follower_move_on. */
bool follower_is_left_behind(struct follower *follower);
/* Switches to the next newer file. `last_ns` is the time of the last sample read. False if there is none yet. */
bool follower_move_on(struct follower *follower, uint64_t last_ns);
/* When the oldest of the rotated files begins; 0 if there is none. */
uint64_t follower_oldest_ns(const struct follower *follower);
/* Switches to the newest rotated file begun by that time, or else the oldest. Returns its number, or 0 for none. */
unsigned follower_move_back(struct follower *follower, uint64_t time_ns);
