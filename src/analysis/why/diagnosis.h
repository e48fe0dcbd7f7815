/* From an error in a log, or a bare address, to a suspect. No I/O: the caller reads what each step asks for. */
#pragma once

#include "analysis/graph/route_endpoints.h"
#include "analysis/message_parts.h"
#include "analysis/thresholds.h"
#include "model/diagnosis_rows.h"

/* One end of the connection that failed. Any member may be unknown. */
struct connection_end {
    const char *host, *device, *gid;
    uint32_t port;
    const struct snapshot *snapshot; /* of its host, if that was read */
    route_end_list nodes;            /* its adapter in the fabric, or all of its host's if the rail is unknown */
};

/* How strongly something points at the cause. The strongest is the suspect, if it reaches WEIGHT_CONGESTION. */
enum weight {
    WEIGHT_HISTORY = 1, /* a counter's total, which may be old */
    WEIGHT_HINT,
    WEIGHT_CONGESTION,
    WEIGHT_CODE, /* the error code alone */
    WEIGHT_LOSS,
    WEIGHT_WEAK_LIGHT, /* from here on, the fault is not one of load */
    WEIGHT_BAD_LINK,
    WEIGHT_MISMATCH,
    WEIGHT_BROKEN
};

/* The caller fills in the first part, and zeroes the rest. */
struct diagnosis {
    struct log_error_row error;   /* for a bare address, only that is set */
    const char *name_of_peer;     /* what the peer's address resolves to, or NULL */
    size_t blaming_hosts;         /* hosts in the log that have an error about this peer */
    bool number_may_be_either;    /* a bare number, which is in both `qpn` and `peer_lid` */
    const struct snapshot *hosts; /* this host, with the fabric if that could be read, and then those of --hosts */
    size_t host_count;
    const struct thresholds *thresholds;

    struct connection_end ends[2]; /* the one that reported the error, and its peer */
    const struct qp_row *qp;
    uint32_t routes_out;        /* how many of the routes lead to the peer; as many lead back */
    const struct section *hops; /* of those routes, or NULL */
    LIST(struct weighed_row {
        struct diagnosis_row row;
        enum weight weight;
        uint64_t possible_rail;
    })
    rows;
    /* While one of several rails is examined, it identifies that rail. 0 for what the connection is known to use. */
    uint64_t possible_rail;
    LIST(const struct port_row *) ports_on_bad_cables;
    LIST(struct finding_row) findings; /* that the rows rest on */
};

/* Works out both ends, and puts the routes between them in the focus. */
void diagnosis_find_ends(struct diagnosis *diagnosis, struct focus *focus);
/* `traced` has the hops of those routes. Gives it the table `diagnosis`, and only the findings that matter here. */
void diagnosis_conclude(struct diagnosis *diagnosis, const struct focus *focus, struct snapshot *traced);
void diagnosis_free(struct diagnosis *diagnosis);
/* "gpu-017 mlx5_1", or as much as is known. */
struct words connection_end_words(const struct connection_end *end);

/* The rest is for the files of this folder. */

/* A weight of 0 is for results other than RESULT_LEAD. A row that repeats an earlier one is dropped. */
PRINTF_LIKE(5)
struct diagnosis_row *diagnosis_add(struct diagnosis *diagnosis, enum diagnosis_result result, enum weight weight,
                                    struct subject subject, const char *format, ...);
#define DIAGNOSIS_SAY(diagnosis, result, ...) \
    diagnosis_add(diagnosis, RESULT_##result, 0, (struct subject){ 0 }, __VA_ARGS__)
/* Adds a finding as a lead, if it can explain a failure. `host` may be NULL. Returns whether it did. */
bool diagnosis_add_finding(struct diagnosis *diagnosis, const struct finding_row *finding, const char *host);
/* Adds leads from the counters of one end of a link, and returns whether there were any. */
bool diagnosis_check_counters(struct diagnosis *diagnosis, const struct link *link, struct subject subject,
                              const char *name);

/* NULL unless the end's host was read, and exactly one of its ports is meant. */
const struct port_row *connection_end_only_port(const struct connection_end *end);
/* Adds the findings of a host about one of its ports, and returns whether any is a lead. */
bool diagnosis_check_port_findings(struct diagnosis *diagnosis, const struct snapshot *host,
                                   const struct port_row *port);
/* Whether the host has a port with LIDs and switches that a sweep can see. */
bool has_fabric_port(const struct snapshot *host);
void diagnosis_check_hosts(struct diagnosis *diagnosis);
void diagnosis_check_routes(struct diagnosis *diagnosis, const struct focus *focus, const struct snapshot *traced);
