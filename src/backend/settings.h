/* What the user decides about collection. */
#pragma once

#include "model/node_name_map.h"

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
    struct access_cache *access_cache; /* set by a caller that keeps refusals between runs; otherwise NULL */
    struct last_run *last_run;         /* set by check --state; otherwise NULL */
    struct name_map node_names;
    double stall_lowered_by; /* how far the `stall` threshold lies below its default, as a share of that */
    bool gives_each_sample;  /* of a capture; otherwise all are analysed, and only the last is given */
    bool gpu_activity;       /* --gpu-activity: ask the GPUs' drivers at all times */
    bool fabric;             /* --fabric: exported findings cover the subnet even if its tables are left out */
};
