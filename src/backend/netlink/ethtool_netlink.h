/* ethtool's generic netlink: an interface's FEC, why its link is down, and its module's memory. */
#pragma once

#include "backend/netlink/netlink.h"
#include "model/phy_port_state.h"

/* Set the first two members. Each function returns 0 or a negative errno; -EOPNOTSUPP if the kernel is too old. */
struct ethtool_target {
    struct netlink_pool *netlinks;
    const char *netdev;
    uint16_t family; /* 0 until it is looked up */
};

/* The total of a statistic, then its value on each lane. `count` is 0 if the driver lacks it. */
struct fec_statistic {
    uint64_t values[1 + PHY_MAX_LANES];
    size_t count;
};

struct fec_reading {
    enum fec_mode mode;
    struct fec_statistic corrected_blocks, uncorrectable_blocks, corrected_bits;
    struct fec_histogram histogram;
};

struct link_down_reason {
    const char *text; /* NULL if the link is up, or the driver gives no reason */
    bool has_no_module;
    bool module_is_unreadable;
};

/* Bytes from 128 on belong to `page`. A range lies within one half of 128 bytes. */
struct module_range {
    uint8_t address, page, offset, length;
};

int ethtool_read_fec(struct ethtool_target *target, struct fec_reading *fec);
int ethtool_read_down_reason(struct ethtool_target *target, struct link_down_reason *reason);
/* It needs CAP_NET_ADMIN. */
int ethtool_read_module(struct ethtool_target *target, struct module_range range, uint8_t *bytes);
