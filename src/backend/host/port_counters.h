/* The raw counters of one local port: how often each is read, and how they add up to the port's row. */
#pragma once

#include "backend/device/device.h"
#include "base/hash_map.h"

enum { NO_ROLE = PORT_COUNTER_COUNT };

struct raw_counter {
    const char *name;
    const char *netdev; /* for a network interface's counter */
    enum counter_group group;
    bool is_file, is_gauge, wraps, read_this_pass;
    unsigned bits, role;
    unsigned rank; /* counters of equal role and rank are summed; the lowest rank that can be read is used */
    uint64_t read_ns, period_ns;
    struct backoff backoff;
    struct counter counter;
};

/* Zeroed means not listed yet. */
struct port_counters {
    LIST(struct raw_counter) raw;
    struct map by_name;
    size_t bound; /* the number of counters when roles were last assigned */
    uint8_t chosen_ranks[PORT_COUNTER_COUNT];
    bool listed, has_files;
    struct backoff netlink_backoff;
};

struct counter_pass {
    struct device *device;
    const struct port_status *port;
    bool everything, packets, vls; /* read these now, whatever their usual period */
    bool skip_unused;              /* skip the counters that are not part of the port's row */
    uint64_t needless;             /* a bit for each role whose files in counters/ need no first reading */
    bool mad_has_wait;
};

/* Starts a pass, and reads the counters that are due from sysfs and netlink. */
void port_counters_read(struct port_counters *counters, const struct counter_pass *pass);
/* Records a value that the caller has read, such as an ethtool statistic. */
struct raw_counter *port_counters_take(struct port_counters *counters, enum counter_group group, const char *netdev,
                                       const char *name, uint64_t value, uint64_t at_ns);
/* Forgets the counters of every network interface. */
void port_counters_drop_netdevs(struct port_counters *counters);
/* The port's own counter of that name, else the device's; NULL if there is none. */
const struct raw_counter *port_counters_find(const struct port_counters *counters, const char *name);
/* Whether any counter of that group could be read. */
bool port_counters_has_group(const struct port_counters *counters, enum counter_group group);
/* Adds up the raw counters into the row's. Returns a bit for each that could be read. */
uint64_t port_counters_fill_row(struct port_counters *counters, const struct counter_pass *pass, struct port_row *row);
/* Whether the driver table names this ethtool statistic. */
bool port_counters_wants_statistic(const char *name);
void port_counters_free(struct port_counters *counters);
