/* One job across its hosts, as the Job view and the plain summary show it. It is made from narrowed snapshots. */
#pragma once

#include "analysis/message_parts.h"
#include "model/finding_rows.h"
#include "model/job_part_rows.h"

enum { JOB_MAX_RAILS = 16, NO_HOST = -1, NO_RAIL = -1 };

/* A port that the job uses on any of its hosts. */
struct job_rail {
    const char *device;
    uint32_t port;
    double median_bps; /* NAN if too few hosts have a rate */
};

/* In rising order of trouble. */
enum host_trouble {
    TROUBLE_NONE,
    TROUBLE_SLOW_RAIL,
    TROUBLE_FINDING,
    TROUBLE_DIFFERS, /* it has no process of the job, or one that is stopped or has QPs in ERR */
    TROUBLE_UNREACHABLE,
    TROUBLE_SUSPECT
};

struct job_host {
    const struct snapshot *snapshot;
    const struct job_part_row *part;
    const struct port_row *ports[JOB_MAX_RAILS];        /* by rail; NULL where it has none */
    const struct process_row *processes[JOB_MAX_RAILS]; /* the one that sends most there */
    unsigned slow_rails;                                /* a bit for each */
    const struct finding_row *suspicion;                /* the worst finding about the job that names it */
    int suspect_rail;
    enum host_trouble trouble;
    char note[240]; /* says what the trouble is */
};

/* All QPs from one host to another. */
struct job_talk {
    int from, to; /* positions among the hosts; `to` is NO_HOST for a peer that is not watched */
    const char *peer;
    uint32_t qps;
    double tx_packets_per_s, rx_packets_per_s; /* NAN if no QP has a rate */
};

/* Zeroed means empty. It points into the snapshots, which must outlive it. */
struct job_overview {
    const struct job_part_row *about; /* the part of a host that runs the job, if any does */
    LIST(struct job_host) hosts;
    LIST(int) by_trouble;        /* every host's position, worst first */
    LIST(struct job_talk) talks; /* in the order of `from` */
    struct job_rail rails[JOB_MAX_RAILS];
    int rail_count;
    size_t in_state[PART_UNKNOWN + 1], troubled;
    uint64_t processes, qps, qps_without_peer;
    struct value tx_bps, rx_bps;
    struct section *findings;      /* of all hosts and routes: those about the job first, and then by severity */
    const struct snapshot *routes; /* the snapshot that has the fabric's rows, or NULL */
};

/* An overview that was read before must be freed first. */
void job_overview_read(struct job_overview *overview, const struct snapshot *snapshots, size_t count);
void job_overview_free(struct job_overview *overview);

/* The finding that says what holds the job up, or NULL. */
const struct finding_row *job_overview_suspect(const struct job_overview *overview);
/* "62 hosts are moving, 2 are quiet" */
struct words job_overview_states(const struct job_overview *overview);
/* "64 hosts, from Slurm" */
struct words job_overview_hosts(const struct job_overview *overview);
/* What the port sends; NAN if that is unknown. */
double job_port_tx_bps(const struct job_host *host, int rail);
