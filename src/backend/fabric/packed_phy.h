/* A port's physical layer between readings. It is packed, since a large fabric has tens of thousands of them. */
#pragma once

#include "base/packed_struct.h"
#include "model/phy_port_state.h"

/* Zeroed means that nothing is known. The members beside `rest` plan the next reading, and so must be quick to read. */
struct packed_phy {
    struct packed_struct *rest;
    uint64_t read_ns;
    uint8_t fec;
    bool retransmits, has_cage, has_histogram;
};

/* The first port that was seen with each type of cable. The others are stored as their differences from it. */
struct typical_phys {
    struct phy_port by_cable_type[CABLE_TYPE_END];
};

/* The result shares its histogram with `packed`, so pack it again after changing that. */
struct phy_port phy_unpack(const struct packed_phy *packed);
void phy_pack(struct packed_phy *packed, const struct phy_port *phy, struct typical_phys *typical);
/* Frees what it owns, and zeroes it. */
void packed_phy_clear(struct packed_phy *packed);
