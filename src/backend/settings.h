/* What the user decides about collection, and what each consumer asks of it. */
#pragma once

#include "model/node_name_map.h"
#include "model/snapshot.h"

/* Which management packets may be sent. */
enum mads { MADS_ALL, MADS_NO_SMP, MADS_NONE };

struct settings {
    uint64_t interval_ns, timeout_ns;
    const char *host;
    const char *sysfs, *procfs;          /* NULL for /sys and /proc */
    LIST(const char *) include, exclude; /* globs of device names */
    const char *fabric_device;           /* if set, the only device and port that may query the fabric */
    unsigned fabric_port;
    enum mads mads;
    struct access_cache *access_cache; /* of a caller that keeps refusals between runs; else NULL */
    struct name_map node_names;
    double stall_lowered_by;       /* how far the `stall` threshold lies below its default, as a share of that */
    bool fabric;                   /* --fabric: exported findings cover the subnet even if its tables are left out */
    struct thresholds *thresholds; /* for findings; NULL for the defaults */
};

enum { MAX_WATCHED_QPS = 128 };

/* What is on screen in detail, and so is read in full at every refresh. */
struct focus {
    const char *device;
    uint64_t node_guid;
    uint32_t port;
    uint64_t route_from, route_to;         /* node GUIDs, for TABLE_HOPS; from 0 is this host */
    uint16_t route_from_lid, route_to_lid; /* if set, which of a node's ports or addresses is meant */
    uint32_t qp_count;
    struct watched_qp {
        const char *device;
        uint32_t key, port;
    } qps[MAX_WATCHED_QPS];
};

struct demand {
    table_set live;       /* every interval, or as often as its cost allows */
    table_set background; /* at a slow pace */
    bool every_mtu;       /* one firmware command for each QP */
    bool command_lines;
    bool only_for_verdict; /* leave out what is costly and cannot change a check's verdict */
    bool fabric_vls;       /* one more MAD for each fabric port */
    struct focus focus;
};
