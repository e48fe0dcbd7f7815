/* Network interfaces in sysfs: which device they belong to, and their link state. No firmware query is made. */
#pragma once

#include "backend/device/device.h"

enum { MAX_BOND_MEMBERS = 8 };

struct netdev_members {
    const char *outer;                   /* the port's interface, or the bond above it; NULL if it has none */
    const char *names[MAX_BOND_MEMBERS]; /* a bond's members, or else the interface itself */
    size_t count;
    bool is_bond;
};

/*
 * Sets the port's `netdev` to the interface that belongs to its device, or leaves it empty. `named` is what netlink
 * called it, or NULL.
 */
void netdev_find(const struct device *device, struct port_status *port, const char *named);
/* The port's interface as its PCI function lists it, or NULL. This finds IPoIB's, and one that has no GID. */
const char *netdev_of_function(const struct device *device, const struct port_status *port);
void netdev_list_members(const struct device *device, const struct port_status *port, struct netdev_members *members);
/* Whether it is a switchdev representor. 0 if its name does not tell. */
enum answer netdev_is_representor(const struct backend *backend, const char *netdev);
/* 0 if that cannot be read. */
enum answer netdev_has_carrier(const struct backend *backend, const char *netdev);
/* 0 if the port has no interface, or that cannot be read. */
enum netdev_state netdev_state_of(const struct backend *backend, const struct port_status *port);
/* 0 if unknown. */
uint64_t netdev_rate_bps(const struct backend *backend, const char *netdev);
