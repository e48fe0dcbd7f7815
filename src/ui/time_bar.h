/* The line that says where in time the screen is, and the episodes that are marked on it. */
#pragma once

#include "analysis/history/episodes.h"
#include "ui/pen.h"

struct ui;

/* Zeroed means not started. */
struct time_bar {
    struct episode_scan *scan;  /* NULL if the feed has no timeline */
    struct host_episodes shown; /* then these follow the snapshots that were on screen */
    const char *host;           /* whose episodes these are */
    const struct section *episodes;
    bool is_complete;
    uint64_t end_ns, position_ns; /* when they were taken */

    int waiting_leap;       /* -1 or 1 while a leap waits for the scan to get that far */
    unsigned waiting_jumps; /* the timeline's count when it began to wait */
    uint64_t aimed_ns;
    unsigned aimed_jumps; /* until the timeline's count passes this, it is still on its way there */
};

/* Gives each new snapshot the table `episodes`, where the screen needs it. */
void time_bar_update(struct ui *ui);
bool time_bar_is_shown(const struct ui *ui);
void time_bar_draw(const struct ui *ui, struct pen pen);
/* Pauses at the next, or the previous, sample that brought an event or the start of an episode. */
void time_bar_leap(struct ui *ui, bool forwards);
/* Pauses at that time. False if the timeline no longer reaches back so far, or there is none. */
bool time_bar_go(struct ui *ui, uint64_t wall_ns);
