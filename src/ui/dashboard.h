/* The dashboard, as the command line sees it. */
#pragma once

#include "feed/live_host.h"
#include "model/columns.h"
#include "ui/theme.h"

struct preferences {
    struct themes themes;
    uint64_t interval_ns, rewind_bytes;
    bool ascii, bytes, mouse;
    bool sweep;                                /* the whole fabric, from the start */
    uint8_t columns[TABLE_COUNT][MAX_COLUMNS]; /* the user's choice for each field */
};

/* What the dashboard shows. */
struct dashboard_input {
    struct feed *feed;
    /* One of these three is behind the feed, except for a capture. A replay of several hosts also has a cluster. */
    struct live_host *live;
    struct cluster *cluster;
    struct replay_feed *replay;
    struct timeline *timeline; /* NULL if there is only the present */
    bool is_job;               /* the cluster is that of `rdmatop job` */
    const char *title;         /* for the time bar; NULL for none */
};

/* Runs until the user quits; this host gains a rewind. False, and why, if the terminal is of no use. */
bool dashboard_show(const struct dashboard_input *input, struct preferences *preferences, char error[ERROR_SIZE]);
