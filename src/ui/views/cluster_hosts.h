/* What the Cluster view knows about each host and its rails, and which of them lag behind the rest. */
#pragma once

#include "model/cluster_rows.h"
#include "ui/ui.h"

enum { MAX_RAILS = 16 };

struct rail {
    const char *device;
    struct heat heat; /* in the chosen metric */
    struct heat wait;
    double tx_bps; /* NAN if unknown */
    uint64_t capacity_bps;
    bool is_slow;
};

struct host_rails {
    struct rail each[MAX_RAILS];
    int count;
};

/* Zeroed means empty. */
struct cluster_hosts {
    struct snapshot snapshot;      /* has only the table `cluster` */
    LIST(struct host_rails) rails; /* by each row's index */
    int most_rails;
    enum heat_kind scale;
    double median_bps, rail_median_bps[MAX_RAILS]; /* NAN if too few hosts have a rate */
    size_t unreachable, slow;
};

/* Reads every host's latest snapshot. */
void cluster_hosts_read(struct cluster_hosts *hosts, const struct ui *ui);
void cluster_hosts_free(struct cluster_hosts *hosts);
/* For a list: the hosts in most trouble first. */
unsigned cluster_row_rank(const void *row);
