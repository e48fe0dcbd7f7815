/* The physical layer at both ends of a local port's own cable. */
#pragma once

#include "backend/fabric/topology.h"

/* The histograms are valid until the fabric's engine runs again. */
struct own_cable {
    struct phy_port near;   /* named for `phy`: its row has the device, and no subnet */
    struct phy_port far;    /* named for `peer_phy` */
    bool has_near, has_far; /* whether that end has ever been read */
    const char *denial;     /* why a key keeps an end from being read, as a clause; else NULL */
};

/*
 * Reads both ends through a discovered fabric of SCOPE_CABLE, and waits for the replies. After the first time, that
 * is at most 3 MADs an end, or 5 for PHY_EVERYTHING, which alone reads the histogram.
 */
void own_cable_read(struct fabric *fabric, enum phy_depth depth);
/* What has been read so far. The rows go stale by `period_ns`, which is the time between two readings. */
struct own_cable own_cable_result(const struct fabric *fabric, uint64_t period_ns);
