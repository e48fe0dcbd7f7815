#include "model/route_rows.h"

#define ROW struct hop_row
static const struct field hop_fields[] = {
    { MEMBER(subnet), "SUBNET", "The subnet" },
    { MEMBER(destination_guid), "DESTINATION", "GUID of the node that the route is meant to reach", .unit = UNIT_GUID },
    { MEMBER(hop), "HOP", "Position on the route, from 1", 3, .flags = FIELD_KEY },
    { MEMBER(guid), "GUID", "GUID of the sending node", .unit = UNIT_GUID },
    { MEMBER(node), "FROM", "Its name", 12 },
    { MEMBER(lid), "LID", "Its address" },
    { MEMBER(port), "PORT", "The port by which packets leave it", 4 },
    { MEMBER(peer_guid), "PEERGUID", "GUID of the receiving node", .unit = UNIT_GUID },
    { MEMBER(peer_node), "TO", "Its name", 12 },
    { MEMBER(peer_lid), "PEERLID", "Its address" },
    { MEMBER(peer_port), "PEER PORT", "The port by which packets enter it", 3, 2 },
    { MEMBER_AS("state", link.state), "STATE", "Logical state of the sending port", NAMES(port_state_names) },
    { MEMBER_AS("width", link.lanes), "LANES", "Active lanes" },
    { MEMBER_AS("speed", link.speed), "SPEED", "Active speed of each lane", RANKS(speed_names) },
    { DERIVED("rate_bps", link, link_rate_value), "RATE", "Data rate of the link", 9, 3, UNIT_BIT_RATE,
      KEPT_IN(link.rate_bps) },
    { LINK_RATE("tx_bps", TX_BYTES), "TX", "Rate of all data sent on it, this way", .unit = UNIT_BIT_RATE },
    { DERIVED("tx_ratio", link, link_tx_load_value), "LOAD", "Share of the link's rate that this is", 5, 0, UNIT_RATIO,
      FIELD_LIVE },
    { LINK_TOTAL("xmit_wait", XMIT_WAIT), "WAIT TICKS", "Ticks in which the port had data but could not send",
      .unit = UNIT_COUNT },
    { LINK_RATE("xmit_wait_per_s", XMIT_WAIT), "WAIT/s", "Rate of those ticks", 7, 2, UNIT_PER_SECOND },
    { DERIVED("stall_ratio", link, link_stall_value), "WAIT%", "Share of time stalled", 6, 0, UNIT_RATIO, FIELD_LIVE,
      KEPT_IN(link.stall_ratio) },
    { MEMBER_AS("stall_basis", link.stall_basis), "WAIT BASIS", "What that rests on", .flags = FIELD_LIVE,
      NAMES(stall_basis_names) },
    { LINK_TOTAL("xmit_discards", XMIT_DISCARDS), "DISCARDS", "Packets dropped on their way out", 8, 4, ERROR_COUNT },
    { LINK_TOTAL("symbol_errors", SYMBOL_ERRORS), "SYMBOL", "Bit errors at the sending end", ERROR_COUNT },
    { LINK_TOTAL("link_downed", LINK_DOWNED), "DOWNED", "Times the link failed and went down", ERROR_COUNT },
    { DERIVED("errors", link, link_errors_value), "ERRORS", "Errors of all kinds at the sending end", 7, 4,
      ERROR_COUNT },
    { MEMBER(peer_errors), "PEER ERRORS", "Errors at the receiving end", 9, 4, ERROR_COUNT },
    { RATE_OF("peer_errors_per_s", peer_errors), "PEER ERR/s", "Rate of those errors", ERROR_RATE },
    { STALE_FIELD },
};
const struct table hops_table = { "hops", "The cables on one route, as rdmatop route finds them",
                                  TABLE_FABRIC | TABLE_RATES | TABLE_COUNTED, FIELDS(hop_fields) };
#undef ROW

#define ROW struct dead_end_row
static const struct field dead_end_fields[] = {
    { MEMBER(subnet), "SUBNET", "The subnet", .flags = FIELD_KEY },
    { MEMBER(guid), "GUID", "GUID of the switch", .unit = UNIT_GUID, .flags = FIELD_KEY },
    { MEMBER(node), "NODE", "Its name", 12 },
    { MEMBER(port), "PORT", "Port number", 4, .flags = FIELD_KEY },
    { STALE_FIELD },
};
const struct table dead_ends_table = { "dead_ends", "Ports that are up, but whose far end does not answer",
                                       TABLE_USUAL | TABLE_FABRIC, FIELDS(dead_end_fields) };
#undef ROW

#define ROW struct forwarding_row
static const struct field forwarding_fields[] = {
    { MEMBER(guid), "GUID", "GUID of the switch", .unit = UNIT_GUID, .flags = FIELD_KEY },
    { MEMBER(block), "BLOCK", "Its first LID, divided by 64", .flags = FIELD_KEY },
};
const struct table forwarding_table = { "forwarding", "Forwarding tables of the switches that analysis asks about",
                                        TABLE_INTERNAL, FIELDS(forwarding_fields) };
