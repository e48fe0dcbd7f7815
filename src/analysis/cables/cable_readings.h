/* All that one snapshot holds about one cable, whichever tables it is in. */
#pragma once

#include "analysis/cables/cable_diagnosis.h"
#include "model/fabric_rows.h"
#include "model/host_rows.h"

/* The physical layer of this host's own cables, in full. */
#define OWN_CABLE_TABLES (TABLE(PHY) | TABLE(PEER_PHY) | TABLE(PHY_LANES) | TABLE(FEC_HISTOGRAM))

struct cable_readings {
    struct end_readings {
        const char *node, *device; /* `device` is set for a port of this host */
        uint64_t guid;
        uint32_t port; /* 0 if nothing is known of this end */
        bool name_shared;
        const struct link *link;   /* NULL if it was not read */
        const struct phy_row *phy; /* likewise */
    } ends[2];
};

/* The first end is the one that is asked for. `netdev` chooses among a bond's members, and may be NULL. */
struct cable_readings cable_at_local_port(const struct snapshot *snapshot, const struct port_row *port,
                                          const char *netdev);
struct cable_readings cable_at_fabric_port(const struct snapshot *snapshot, uint64_t guid, uint32_t port);
/* The reading of a port of the fabric, from the sweep or else as an end of one of this host's cables; or NULL. */
const struct phy_row *phy_of_fabric_port(const struct snapshot *snapshot, uint64_t guid, uint32_t port);

/* "leaf-09/3" or "mlx5_0/1" */
struct words end_readings_name(const struct end_readings *end);
bool finding_is_about_cable(const struct finding_row *finding, const struct cable_readings *cable);
/* The subject of a finding about one end. */
struct subject cable_subject(const struct cable_readings *cable, unsigned end);
