/* The physical layer of one network interface, through ethtool: bit errors, FEC, why it is down, and its module. */
#pragma once

#include "backend/device/device.h"
#include "backend/host/module_eeprom.h"

/* Start from zero, and set `target`. */
struct netdev_phy {
    struct ethtool_target target;
    struct io *io;
    struct link link; /* its rate, and its lanes where the driver knows them */
    uint64_t carrier_changes;
    bool is_known, is_up;
    bool lacks_statistics, lacks_fec; /* so they are not asked for again until the link changes */
    struct link_down_reason down;

    struct module_identity identity;
    struct backoff module_backoff;
    int module_error; /* of the last attempt */
    bool uses_ioctl;
};

/* Reads the link's state and error counters into `end`. */
void netdev_phy_read_link(struct netdev_phy *phy, const struct device *device, const struct port_status *port,
                          struct phy_port *end);
/* Call it after the above. What cannot be read is unknown, and `module_error` says why. */
struct module_reading netdev_phy_read_module(struct netdev_phy *phy);
