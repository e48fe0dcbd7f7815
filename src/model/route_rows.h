/* Rows about routes: traced hops, forwarding tables, and ports that lead to no known node. */
#pragma once

#include "model/fabric_rows.h"

/* One cable of a route, described from its sending end. Hop 1 leaves the source. */
struct hop_row {
    struct row head;
    const char *subnet, *node, *peer_node;
    uint64_t guid, peer_guid, destination_guid;
    uint32_t route, hop, port;
    uint16_t lid, peer_lid;
    uint8_t peer_port;
    struct counter peer_errors; /* errors on the cable are counted at the receiving end */
    struct link link;
};

/* A port whose link is up, but whose peer has never answered. Its cable is not in fabric_ports. */
struct dead_end_row {
    struct row head;
    const char *subnet, *node;
    uint64_t guid;
    uint32_t port;
};

#define ROUTE_CAVEAT "This is the route in the forwarding tables; adaptive routing may use other paths."

enum { LIDS_A_BLOCK = 64, NO_PORT = 0xff };

/* One block of a switch's linear forwarding table. A switch's blocks are adjacent and in order. */
struct forwarding_row {
    struct row head;
    uint64_t guid;
    uint32_t block;
    uint8_t ports[LIDS_A_BLOCK];
};
