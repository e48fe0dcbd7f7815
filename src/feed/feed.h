/* The latest snapshot of this host, another host or a replay, as the dashboard and serve watch it. No call waits. */
#pragma once

#include "backend/demand.h"

struct feed {
    void *owner; /* for the functions below */
    /* Replaces the tables that are kept up to date. Only one thread may call this and `watch`. */
    void (*demand)(struct feed *feed, const struct demand *demand);
    void (*latest)(struct feed *feed, struct snapshot *snapshot);
    /* Returns an eventfd that becomes readable when one of those tables changes. */
    int (*watch)(struct feed *feed, table_set watched);
};
