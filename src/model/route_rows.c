#include "model/route_rows.h"

#define ROW struct hop_row
static const struct field hop_fields[] = {
    { MEMBER(subnet), "SUBNET", "The subnet" },
    { MEMBER(hop), "HOP", "Position on the route, from 1", 3, .flags = FIELD_KEY },
    { MEMBER(guid), "GUID", "GUID of the sending node", .unit = UNIT_GUID },
    { MEMBER(node), "FROM", "Its name", 12 },
    { MEMBER(lid), "LID", "Its address" },
    { MEMBER(port), "PORT", "The port by which packets leave it", 4 },
    { MEMBER(peer_guid), "PEERGUID", "GUID of the receiving node", .unit = UNIT_GUID },
    { MEMBER(peer_node), "TO", "Its name", 12 },
    { MEMBER(peer_lid), "PEERLID", "Its address" },
    { MEMBER(peer_port), "AT", "The port by which packets enter it", 3, 2 },
    LINK_FIELDS,
    { MEMBER(peer_errors), "FARERRORS", "Errors at the receiving end", 9, 4, ERROR_COUNT },
    { RATE_OF("peer_errors_per_s", peer_errors), "FARERR/s", "Rate of those errors", ERROR_RATE },
    { STALE_FIELD },
};
const struct table hops_table = { "hops", "The cables on one route, as rdmatop route finds them",
                                  TABLE_FABRIC | TABLE_RATES | TABLE_COUNTED, FIELDS(hop_fields) };
#undef ROW

#define ROW struct forwarding_row
static const struct field forwarding_fields[] = {
    { MEMBER(guid), "GUID", "GUID of the switch", .unit = UNIT_GUID, .flags = FIELD_KEY },
    { MEMBER(block), "BLOCK", "Its first LID, divided by 64", .flags = FIELD_KEY },
};
const struct table forwarding_table = { "forwarding", "Forwarding tables of the switches that analysis asks about",
                                        TABLE_INTERNAL, FIELDS(forwarding_fields) };
