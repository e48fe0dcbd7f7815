/* The table of RDMA drivers: how to recognise each, its quirks, and its names for counters. */
#pragma once

#include "model/host_rows.h"

/* hfi1 adds this to the names of its narrow counters. */
#define HFI1_32_BITS ",32"

struct driver {
    const char *name;
    const char *modules;          /* kernel drivers that its PCI device may be bound to */
    const char *prefixes;         /* of its devices' default names */
    const char *signature;        /* a counter that no other driver has */
    enum protocol protocol;       /* if it has only one */
    bool is_software;             /* it sits on any network interface, and the rate that it reports is made up */
    bool state_follows_carrier;   /* its ports are up exactly when their interfaces have a carrier */
    bool psns_are_live;           /* other drivers keep reporting a QP's initial PSNs */
    const char *placeholder_rate; /* what older versions report for every port */
    const char *always_zero, *always_zero_on_ethernet; /* files in counters/ that do not count what they say */
    const char *gauges;                                /* name prefixes of values that may fall */
    const char *wrapping;                              /* counters that are 32 bits wide and wrap around */
    /* For each counter of a port's row, the raw counters that add up to it. */
    const char *counters[PORT_COUNTER_COUNT];
};

/* The first entry has the standard InfiniBand counter names, and is also used for unknown drivers. */
extern const struct driver drivers[];
extern const size_t driver_count;
#define GENERIC_DRIVER (&drivers[0])

/* NULL if no driver matches. */
const struct driver *driver_by_module(const char *module);
const struct driver *driver_by_signature(const char *counter);
const struct driver *driver_by_device_name(const char *device);
/* The width in bits of a counter in sysfs's counters/. */
unsigned counter_bits(const char *name);
