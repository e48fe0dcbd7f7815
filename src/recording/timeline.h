/*
 * Pause, step and seek, for a replay or for the rewind of a live feed. No call waits: each sends a request to the
 * timeline's thread. The feed's eventfd fires when that is done, and its `latest` then returns the snapshot at the new
 * position.
 */
#pragma once

#include "model/snapshot.h"

struct timeline;

struct timeline_state {
    uint64_t first_ns, last_ns, current_ns; /* wall times; 0 while there is no sample */
    bool paused;
    bool has_live_edge; /* new samples keep coming, from a live feed or a followed file */
    bool live;          /* the newest sample is being shown as it comes */
    double speed;
    unsigned jumps;       /* counts seeks and steps back, after which the history of graphs is out of date */
    bool loading_history; /* timeline_next_history has more to return, now or later */
    char note[160];       /* such as "cut short" or "no later event"; often empty */
};

void timeline_state(struct timeline *timeline, struct timeline_state *state);

/* Resuming at the end of a finished recording restarts it. Play goes live when it catches up with the newest sample. */
void timeline_pause(struct timeline *timeline, bool paused);
/* The speed is a multiple of real time, within these limits. */
#define TIMELINE_SLOWEST (1.0 / 16)
#define TIMELINE_FASTEST 1024.0
void timeline_set_speed(struct timeline *timeline, double speed);
/* Pauses, and moves by that many samples; backwards if negative. */
void timeline_step(struct timeline *timeline, int samples);
/*
 * Moves to the last sample at or before that time, with a note if it is much older. 0 is the start, and NEVER the end.
 */
void timeline_seek(struct timeline *timeline, uint64_t wall_ns);
/* Pauses at the next or the previous sample that brought a new event. */
void timeline_seek_event(struct timeline *timeline, bool forwards);
/* Goes live, or to the end of a finished recording. */
void timeline_go_live(struct timeline *timeline);
/* In a file of many hosts, sets the one that `latest` and the history are about. This counts as a jump. */
void timeline_choose_host(struct timeline *timeline, size_t index);

/*
 * Requests those tables from the samples of the `span_ns` that end at the position, replacing any earlier request. Play
 * waits until all have been taken, and a jump cancels the request.
 */
void timeline_request_history(struct timeline *timeline, uint64_t span_ns, table_set wanted);
/*
 * Replaces the snapshot with the oldest requested sample not yet taken. Returns false if none is ready; the eventfd
 * fires when more are.
 */
bool timeline_next_history(struct timeline *timeline, struct snapshot *snapshot);
