#include "backend/fabric/packed_phy.h"

#include <stdlib.h>

_Static_assert(sizeof(struct phy_port) <= PACKED_STRUCT_MAX_BYTES, "struct phy_port is too large to pack");

struct phy_port phy_unpack(const struct packed_phy *packed)
{
    struct phy_port phy;

    if (packed->rest)
        struct_unpack(&phy, packed->rest, sizeof(phy));
    else
        phy = (struct phy_port){ 0 };
    phy.row.fec = packed->fec;
    phy.row.retransmits = packed->retransmits;
    return phy;
}

void phy_pack(struct packed_phy *packed, const struct phy_port *phy, struct typical_phys *typical)
{
    struct phy_port *like = &typical->by_cable_type[phy->row.cable_type];

    if (like->row.cable_type != phy->row.cable_type)
        *like = *phy;
    *packed = (struct packed_phy){ .rest = struct_pack(packed->rest, phy, like, sizeof(*phy)),
                                   .read_ns = phy->row.head.read_ns,
                                   .fec = phy->row.fec,
                                   .retransmits = phy->row.retransmits,
                                   .has_cage = phy->row.cage,
                                   .has_histogram = phy->histogram };
}

void packed_phy_clear(struct packed_phy *packed)
{
    struct phy_port phy = phy_unpack(packed);

    phy_port_clear(&phy);
    free(packed->rest);
    *packed = (struct packed_phy){ 0 };
}
