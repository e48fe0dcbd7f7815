/* Network interfaces in sysfs: which device they belong to, and their link state. No firmware query is made. */
#pragma once

#include "backend/device/device.h"

/*
 * Sets the port's `netdev` to the interface that belongs to its device, or leaves it empty. `named` is what netlink
 * called it, or NULL.
 */
void netdev_find(const struct device *device, struct port_status *port, const char *named);
/* Whether it is a switchdev representor. 0 if its name does not tell. */
enum answer netdev_is_representor(const struct backend *backend, const char *netdev);
/* 0 if that cannot be read. */
enum answer netdev_has_carrier(const struct backend *backend, const char *netdev);
/* 0 if the port has no interface, or that cannot be read. */
enum netdev_state netdev_state_of(const struct backend *backend, const struct port_status *port);
/* 0 if unknown. */
uint64_t netdev_rate_bps(const struct backend *backend, const char *netdev);
