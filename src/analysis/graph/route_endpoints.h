/* Chooses which adapters of two hosts to trace a route between, when either has several. */
#pragma once

#include "backend/demand.h"
#include "model/fabric_rows.h"

/* A node, and which of its LIDs is meant; 0 for any. */
struct route_end {
    const struct node_row *node;
    uint16_t lid;
};
typedef LIST(struct route_end) route_end_list;

/* Whether two names mean the same host: they are equal, or one is the other with a domain. Either may be NULL. */
bool host_names_match(const char *a, const char *b);
/* Adds the adapters whose description is "HOST DEVICE". A NULL device means all. */
void route_ends_of_host(route_end_list *ends, const struct section *nodes, const char *host, const char *device);
/* Adds this host's adapters, or only that device. They are found by GUID, since their descriptions may be wrong. */
void route_ends_of_this_host(route_end_list *ends, const struct snapshot *snapshot, const char *device);
/* Adds the node that has this GUID, or else the adapter whose port may have it. */
void route_ends_of_guid(route_end_list *ends, const struct section *nodes, uint64_t guid);

/*
 * Appends routes to the focus, as many as it holds. Adapters with the same device name are one rail. Where no names are
 * alike, one node is paired with each of the others, and several are paired in their order.
 */
void routes_pair_rails(struct focus *focus, const route_end_list *from, const route_end_list *to);
