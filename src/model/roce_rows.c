#include "model/roce_rows.h"

static const char *const verdict_names[] = { NULL, "lossy", "lossy-with-ecn", "lossless-if-marked", "lossless" };
static const char *const dscp_source_names[] = { NULL, "traffic-class", "rdma-cm", "assumed" };
static const char *const trust_names[] = { NULL, "pcp", "dscp" };
static const char *const priority_source_names[] = { NULL, "dscp-map", "app-table", "observed", "assumed" };
static const char *const ecn_names[] = { NULL, "off", "on", "seen" };

const struct lldp_neighbor_row *lldp_neighbor_of(const struct section *neighbors, const char *netdev)
{
    SECTION_EACH (const struct lldp_neighbor_row, row, neighbors)
        if (netdev && row->netdev == netdev)
            return row;
    return NULL;
}

#define NETDEV_FIELD MEMBER(netdev), "NETDEV", "Network interface, or member of the bond", WIDTH(8), .flags = FIELD_KEY

#define ROW struct roce_row
static const struct field roce_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { NETDEV_FIELD },
    { MEMBER(dscp), "DSCP",
      "DSCP that the host gives to RDMA; a program may choose another, unless a traffic class is set", WIDTH(4) },
    { MEMBER(dscp_source), "FROM",
      "Whether the DSCP is from the traffic class in sysfs, rdma_cm's default ToS, or assumed", WIDTH(13), DROP(3),
      NAMES(dscp_source_names) },
    { MEMBER(trust), "TRUST", "Whether the adapter takes the priority from the DSCP, or from the VLAN tag's PCP",
      WIDTH(5), DROP(2), NAMES(trust_names) },
    { MEMBER(priority), "PRIO", "Priority that RDMA uses", WIDTH(4) },
    { MEMBER(priority_source), "PRIOFROM",
      "Whether the priority is from the DSCP map, from RoCE's entry in the DCB APP table, observed in traffic, or "
      "assumed",
      WIDTH(9), DROP(4), NAMES(priority_source_names) },
    { MEMBER(pfc), "PFC", "Whether priority flow control is on for that priority", WIDTH(3), NAMES(setting_names) },
    { MEMBER(pfc_priorities), "PFCPRIOS", "All priorities that have PFC on" },
    { MEMBER_AS("global_pause", uses_global_pause), "GLOBAL",
      "Whether the switch is known to pause the whole link in place of PFC" },
    { MEMBER(ecn), "ECN", "Whether ECN is set on or off for that priority, or is seen to work where that is unreadable",
      WIDTH(4), DROP(1), NAMES(ecn_names) },
    { MEMBER(verdict), "VERDICT", "Whether RDMA traffic is lossless at this end of the link", WIDTH(18),
      RANKS(verdict_names) },
    { MEMBER(summary), "SUMMARY", "The steps from the DSCP to the verdict, in one line" },
    { MEMBER(gid_type), "GIDTYPE", "RoCE version that rdma_cm uses by default" },
    { MEMBER(gid_index), "GIDINDEX", "Index of the first GID of that type that is not link-local" },
    { MEMBER(netdev_mtu), "NETMTU", "MTU of the network interface, in bytes" },
    { STALE_FIELD },
};
const struct table roce_table = { "roce", "Whether each RoCE port is lossless, from its DSCP to PFC and ECN",
                                  TABLE_DEFAULT, FIELDS(roce_fields) };
#undef ROW

#define ROW struct lldp_neighbor_row
static const struct field neighbor_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { NETDEV_FIELD },
    { MEMBER(switch_name), "SWITCH", "Name of the switch", WIDTH(16) },
    { MEMBER(switch_port), "AT", "The switch's name for its port", WIDTH(14) },
    { MEMBER(port_description), "DESCRIPTION", "The switch's description of its port", WIDTH(20), DROP(1) },
    { MEMBER(chassis_id), "CHASSIS", "Chassis ID of the switch, usually a MAC address", WIDTH(17), DROP(2) },
    { STALE_FIELD },
};
const struct table lldp_neighbors_table = { "lldp_neighbors",
                                            "The switch port of each Ethernet port, if lldpd knows it", TABLE_DEFAULT,
                                            FIELDS(neighbor_fields) };
#undef ROW
