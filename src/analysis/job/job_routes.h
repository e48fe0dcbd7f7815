/* Finds the cables that a job's traffic crosses, and narrows a sweep of the fabric to them. */
#pragma once

#include "backend/demand.h"
#include "base/hash_map.h"

#define JOB_ROUTES_SOURCE "job_routes"

/* An adapter's port that the job uses. */
struct job_endpoint {
    uint64_t guid; /* of the node */
    uint32_t port;
    uint16_t lid;
    bool has_unknown_peers; /* it may then send to any other endpoint */
};

/* Who sends to whom. Zeroed means empty. */
struct job_flows {
    LIST(struct job_endpoint) endpoints;
    LIST(struct job_flow {
        uint32_t from; /* a position in `endpoints` */
        uint16_t to_lid;
    })
    flows;
};

/* Replaces the flows by those of these snapshots, which job_part_narrow has narrowed. */
void job_flows_read(struct job_flows *flows, const struct snapshot *hosts, size_t count);
/* Asks for the forwarding tables that the flows pass through. */
void job_flows_demand(const struct job_flows *flows, struct demand *demand);
void job_flows_free(struct job_flows *flows);

/*
 * Replaces `narrowed` by the sweep's rows that concern the flows' routes: both ends of each cable, their nodes, the
 * findings about these, and the congestion on them with its way to the root. A row in `sources` says how complete it
 * is.
 */
void job_routes_narrow(const struct job_flows *flows, const struct snapshot *sweep, struct snapshot *narrowed);
/* Adds that result to a host's snapshot, in place of any rows about the fabric that it has. */
void job_routes_attach(const struct snapshot *narrowed, struct snapshot *host);
