#include "model/route_rows.h"

#define ROW struct hop_row
static const struct field hop_fields[] = {
    { MEMBER(subnet), "SUBNET", "The subnet, named after the first local port on it" },
    { MEMBER(destination_guid), "DESTINATION", "GUID of the node that the route is meant to reach", UNIT(GUID) },
    { MEMBER(route), "ROUTE", "Which route it is on, from 1; there are several for rails, or for the way back",
      .flags = FIELD_KEY },
    { MEMBER(hop), "HOP", "Position on the route, from 1", WIDTH(3), .flags = FIELD_KEY },
    { MEMBER(guid), "GUID", "GUID of the sending node", UNIT(GUID) },
    { MEMBER(node), "FROM", "Name of the sending node", WIDTH(12) },
    { MEMBER(lid), "LID", "LID of the sending node" },
    { MEMBER(port), "PORT", "Port number on the sending node", WIDTH(4) },
    { MEMBER(peer_guid), "PEERGUID", "GUID of the receiving node", UNIT(GUID) },
    { MEMBER(peer_node), "TO", "Name of the receiving node", WIDTH(12) },
    { MEMBER(peer_lid), "PEERLID", "LID of the receiving node" },
    { MEMBER(peer_port), "PEER PORT", "Port number on the receiving node", WIDTH(3), DROP(2) },
    { MEMBER_AS("state", link.state), "STATE", "Logical state of the sending port", NAMES(port_state_names) },
    { MEMBER_AS("width", link.lanes), "LANES", "Active lanes" },
    { MEMBER_AS("speed", link.speed), "SPEED", "Active speed of each lane", RANKS(speed_names) },
    { DERIVED("rate_bps", link, link_rate_value), "RATE", "Data rate of the link", WIDTH(9), DROP(3), UNIT(BIT_RATE),
      KEPT_IN(link.rate_bps) },
    { LINK_RATE("tx_bps", TX_BYTES), "TX", "Rate of all data that the sending port sends", UNIT(BIT_RATE) },
    { DERIVED("tx_ratio", link, link_tx_load_value), "LOAD", "Share of the link's rate used for sending", WIDTH(5),
      UNIT(RATIO), FIELD_LIVE },
    { LINK_TOTAL("xmit_wait", XMIT_WAIT), "WAIT TICKS", "Ticks in which the port had data but could not send",
      UNIT(COUNT) },
    { LINK_RATE("xmit_wait_per_s", XMIT_WAIT), "WAIT/s", "Rate of the port's wait ticks", WIDTH(7), DROP(2),
      UNIT(PER_SECOND) },
    { DERIVED("stall_ratio", link, link_stall_value), "WAIT%", "Share of time in which the port waited", WIDTH(6),
      UNIT(RATIO), FIELD_LIVE, KEPT_IN(link.stall_ratio) },
    { MEMBER_AS("stall_basis", link.stall_basis), "WAIT BASIS", "How wait as a share of time was derived",
      .flags = FIELD_LIVE, NAMES(stall_basis_names) },
    { LINK_TOTAL("xmit_discards", XMIT_DISCARDS), "DISCARDS", "Outbound packets dropped", WIDTH(8), DROP(4),
      ERROR_COUNT },
    { LINK_TOTAL("symbol_errors", SYMBOL_ERRORS), "SYMBOL", "Bit errors at the sending end", ERROR_COUNT },
    { LINK_TOTAL("link_downed", LINK_DOWNED), "DOWNED", "Times the link failed and went down", ERROR_COUNT },
    { DERIVED("errors", link, link_errors_value), "ERRORS", "Errors of all kinds at the sending end", WIDTH(7), DROP(4),
      ERROR_COUNT },
    { MEMBER(peer_errors), "PEER ERRORS", "Errors at the receiving end", WIDTH(9), DROP(4), ERROR_COUNT },
    { RATE_OF("peer_errors_per_s", peer_errors), "PEER ERR/s", "Rate of errors at the receiving end", ERROR_RATE },
    { STALE_FIELD },
};
const struct table hops_table = { "hops", "The cables on a route, as rdmatop route and rdmatop why find them",
                                  TABLE_FABRIC | TABLE_RATES | TABLE_COUNTED, FIELDS(hop_fields) };
#undef ROW

#define ROW struct dead_end_row
static const struct field dead_end_fields[] = {
    { MEMBER(subnet), "SUBNET", "The subnet, named after the first local port on it", .flags = FIELD_KEY },
    { MEMBER(guid), "GUID", "GUID of the switch", UNIT(GUID), .flags = FIELD_KEY },
    { MEMBER(node), "NODE", "Name of the switch", WIDTH(12) },
    { MEMBER(port), "PORT", "Port number", WIDTH(4), .flags = FIELD_KEY },
    { STALE_FIELD },
};
const struct table dead_ends_table = { "dead_ends", "Ports that are up, but whose far end does not answer",
                                       TABLE_DEFAULT | TABLE_FABRIC, FIELDS(dead_end_fields) };
#undef ROW

#define ROW struct forwarding_row
static const struct field forwarding_fields[] = {
    { MEMBER(guid), "GUID", "GUID of the switch", UNIT(GUID), .flags = FIELD_KEY },
    { MEMBER(block), "BLOCK", "First LID of the block, divided by 64", .flags = FIELD_KEY },
};
const struct table forwarding_table = { "forwarding", "Forwarding tables of the switches that analysis asks about",
                                        TABLE_INTERNAL, FIELDS(forwarding_fields) };
