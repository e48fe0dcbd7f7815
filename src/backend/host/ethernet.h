/* The network interface behind a RoCE or iWARP port: bonds, pause time, and flow control settings. */
#pragma once

#include "backend/device/device_thread_pool.h"
#include "backend/device/netdev.h"
#include "backend/host/port_counters.h"

enum { PRIORITIES = 8, WHOLE_LINK = PRIORITIES, DSCP_VALUES = 64 };

struct flow_control {
    bool known;
    uint8_t pfc_priorities;
    bool has_roce_priority;
    uint8_t roce_priority;     /* from an entry for RoCE itself in the APP table */
    uint64_t dscp[PRIORITIES]; /* a bit for each value that maps to the priority */
};

enum priority_counter {
    PAUSED_US,
    PAUSES_RECEIVED,
    PAUSING_US,
    PAUSES_SENT,
    PRIORITY_TX_BYTES,
    PRIORITY_RX_BYTES,
    PRIORITY_COUNTER_COUNT
};

struct priority_counters {
    struct counter counters[PRIORITY_COUNTER_COUNT];
};

struct wanted_statistic {
    uint32_t position;
    int priority; /* -1 unless it counts for one priority, or pauses of the whole link */
    enum priority_counter counter;
};

struct interface {
    const char *name;
    bool has_no_link;
    struct flow_control settings;
    struct priority_counters priorities[PRIORITIES + 1];
    char *statistic_names; /* as last fetched */
    uint32_t statistic_count;
    LIST(struct wanted_statistic) wanted;
    struct backoff backoff;
};

/* Zeroed means not read yet. */
struct ethernet {
    const char *netdev;
    struct {
        struct interface items[MAX_BOND_MEMBERS];
        size_t count;
    } members; /* the interface itself, unless it is a bond */
    bool is_bond, is_active_backup;
    bool statistics_are_new;                /* the last call of ethernet_read has read them */
    uint64_t rate_bps;                      /* of the interface, or of the members that carry traffic */
    struct counter traffic[RX_PACKETS + 1]; /* all of it, not only RDMA's */
    uint64_t traffic_ns;
    uint64_t statistics_ns, statistics_cost_ns, carriers_ns;
    struct backend *backend; /* set once its cost is part of the host's ethtool budget */
    const char *members_down;
    struct counter carrier_ups;
    uint8_t netdev_state;
};

/* Reads what seldom changes. If the interfaces have changed, their counters start again. */
void ethernet_describe(struct ethernet *ethernet, const struct device *device, const struct port_status *port,
                       struct port_counters *counters);
/* Reads the interfaces' carrier counts. Returns whether a bond's member has lost or gained its link. */
bool ethernet_watch_carriers(struct ethernet *ethernet, const struct device_task *task, const struct port_status *port,
                             struct port_counters *counters);
/* Reads ethtool's statistics into `counters`, as often as their cost allows. */
void ethernet_read(struct ethernet *ethernet, const struct device_task *task, const struct port_status *port,
                   struct port_counters *counters);
/* Fills in the netdev's bytes and packets where the RDMA driver counts none. */
void ethernet_fill_netdev_traffic(struct ethernet *ethernet, const struct device *device, uint64_t present,
                                  struct port_row *row);
/* Sets the row's pause ratios from the priority that is paused most, and adds the rows for priorities if wanted. */
void ethernet_fill(const struct ethernet *ethernet, struct device_task *task, struct port_row *row);
void ethernet_free(struct ethernet *ethernet);

/* The positions of the bits that are set, as ranges: "24-31,46". Returns `out`. */
const char *describe_ranges(char *out, size_t size, uint64_t bits);
struct flow_control dcb_read(struct backend *backend, const char *netdev);
