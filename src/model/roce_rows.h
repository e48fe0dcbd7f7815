/* Rows about RoCE: whether a port's RDMA traffic is lossless, and the switch port that it is cabled to. */
#pragma once

#include "model/host_rows.h"

/* From the worst to the best. */
enum roce_verdict {
    ROCE_LOSSY = 1,
    ROCE_LOSSY_WITH_ECN,
    ROCE_LOSSLESS_IF_MARKED, /* PFC is on, but a program must choose that priority itself */
    ROCE_LOSSLESS,
    ROCE_VERDICT_END
};
enum dscp_source { DSCP_TRAFFIC_CLASS = 1, DSCP_RDMA_CM, DSCP_ASSUMED, DSCP_SOURCE_END };
enum trust_mode { TRUST_PCP = 1, TRUST_DSCP, TRUST_MODE_END };
enum priority_source {
    PRIORITY_DSCP_MAP = 1,
    PRIORITY_APP_TABLE,
    PRIORITY_OBSERVED,
    PRIORITY_ASSUMED,
    PRIORITY_SOURCE_END
};
enum ecn_state { ECN_OFF = 1, ECN_ON, ECN_SEEN, ECN_STATE_END };

/* One for each RoCE port, or for each member of its bond. */
struct roce_row {
    struct row head;
    const char *device, *netdev, *gid_type;
    const char *pfc_priorities; /* such as "3,4", or "none" */
    uint32_t port, dscp, priority, gid_index, netdev_mtu;
    uint8_t verdict, dscp_source, trust, priority_source, pfc, ecn;
    bool uses_global_pause;
    char summary[200];
};

struct lldp_neighbor_row {
    struct row head;
    const char *device, *netdev, *switch_name, *switch_port, *port_description, *chassis_id;
    uint32_t port;
};

static inline bool roce_is_lossy(const struct roce_row *row)
{
    return row->verdict == ROCE_LOSSY || row->verdict == ROCE_LOSSY_WITH_ECN;
}

/* The summary has the steps, this separator, and then the verdict. */
#define ROCE_VERDICT_SEPARATOR ": "

/* NULL if lldpd does not know what that interface is cabled to. */
const struct lldp_neighbor_row *lldp_neighbor_of(const struct section *neighbors, const char *netdev);
