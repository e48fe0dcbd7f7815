/*
 * Moving through a feed's past: a replay, or the rewind of a live feed. No call waits. Each asks a thread to do the
 * work; the feed's eventfd fires when that is done, and its `latest` then gives the snapshot at the new position.
 */
#pragma once

#include "model/snapshot.h"

struct timeline;

struct timeline_state {
    uint64_t first_ns, last_ns, current_ns; /* wall times: the earliest, the latest and this; 0 with no sample */
    bool paused;
    bool has_live_edge; /* the end moves on: a live feed, or a recording that is being followed */
    bool live;          /* showing that edge */
    double speed;
    unsigned
        jumps; /* rises whenever the position moves other than by play or one step on: history is then out of date */
    bool loading_history; /* timeline_next_history has more to give, now or later */
    char note[160];       /* such as "cut short" or "no later event"; often empty */
};

void timeline_state(struct timeline *timeline, struct timeline_state *state);

/* Play at the end of a finished recording starts it again. Play that catches up with a live edge goes live. */
void timeline_pause(struct timeline *timeline, bool paused);
/* Times real time, kept within these. */
#define TIMELINE_SLOWEST (1.0 / 16)
#define TIMELINE_FASTEST 1024.0
void timeline_set_speed(struct timeline *timeline, double speed);
/* Pauses, and moves by that many samples; backwards if negative. */
void timeline_step(struct timeline *timeline, int samples);
/*
 * To the last sample at or before that time, with a note if that is long before; 0 is the start, and NEVER the end.
 * time_parse_within (export/times.h) reads what people type.
 */
void timeline_seek(struct timeline *timeline, uint64_t wall_ns);
/* Pauses at the next or the previous sample that brought a new event. */
void timeline_seek_event(struct timeline *timeline, bool forwards);
/* To the live edge; to the end of a finished recording. */
void timeline_go_live(struct timeline *timeline);
/* In a file of many hosts, sets the one that `latest` and the history are about. This counts as a jump. */
void timeline_choose_host(struct timeline *timeline, size_t index);

/*
 * Asks for the samples of the `span_ns` up to and including the position, with only those tables, in place of any
 * earlier request. Play waits until all have been taken; any other move ends the request.
 */
void timeline_request_history(struct timeline *timeline, uint64_t span_ns, table_set wanted);
/* Replaces the snapshot with the oldest not yet taken. False if none is ready: the eventfd fires when more are. */
bool timeline_next_history(struct timeline *timeline, struct snapshot *snapshot);
