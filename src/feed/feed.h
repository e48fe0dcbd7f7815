/* Where snapshots come from: this host now, a file, or another host. Every view and export works on any feed. */
#pragma once

#include "backend/settings.h"

struct feed {
    /* For the dashboard. None of these waits. */
    void (*demand)(struct feed *feed, const struct demand *demand);
    void (*latest)(struct feed *feed, struct snapshot *snapshot);
    /* An eventfd that becomes readable when one of those tables changes. */
    int (*watch)(struct feed *feed, table_set watched);
    /* NULL where the pace is not ours to set. */
    void (*set_interval)(struct feed *feed, uint64_t interval_ns);

    /*
     * For exports, from one thread at a time: waits for the next complete sample of `demand->live`. `more` says
     * that another call will follow. False at the end, with `error` set if that was no natural end.
     */
    bool (*next)(struct feed *feed, const struct demand *demand, bool more, struct snapshot *snapshot);
    const char *error;
    const char *note; /* what the user should know that is no error, such as that a recording was cut short */

    const char *title; /* a few words for the screen; NULL for this host now */
    bool is_replay;
    bool is_followed;          /* a replay that waits for more */
    bool is_silent;            /* its recorder has stopped, which `note` tells; so every source is stale */
    struct timeline *timeline; /* NULL if there is only the present */
    struct cluster *cluster;   /* NULL for one host */
};
