/*
 * A simulated job: each host computes, then all take part in an all-reduce, again and again. A host sends a message
 * only when it has what the message depends on, so waiting and staircases follow from the fault and are never set.
 * The ranks of a host go in step, as behind NVLink, and each has a rail of its own. Times are seconds from the start.
 */
#pragma once

#include "base/base.h"

enum job_fault {
    JOB_HEALTHY,
    JOB_RANK_STUCK, /* in its own code, so it never enters the next collective */
    JOB_RANK_STOPPED,
    JOB_RANK_KILLED,
    JOB_BLACK_HOLE, /* what the rank sends to one peer is lost */
    JOB_RANK_SLOW,
    JOB_FAULT_COUNT
};

struct job_plan {
    unsigned seed, hosts, rails;
    bool is_tree; /* a binary tree, and not a ring */
    /*
     * NCCL starts its PSNs at 0, numbers its QPs alike on each host, and sends only what the receiver has granted.
     * Otherwise PSNs and QPNs start at random and messages are sent eagerly, as MPI does.
     */
    bool is_nccl;
    double compute_s, collective_s; /* in each iteration */
    double jitter;                  /* the mean of a host's random delay, as a share of compute_s */
    double checkpoint_every_s, checkpoint_s;
    bool one_host_checkpoints; /* while the others wait */
    double end_s;              /* 0 for no end */

    enum job_fault fault;
    unsigned fault_host, fault_rail;
    double fault_s;
    double slow_s;     /* what a slow rank adds to each iteration */
    bool fault_sleeps; /* a stuck or slow rank sleeps, as on a data loader, and does not spin */
};

/* A connection that carries data one way, and grants the other. It exists once on each rail. */
struct job_edge {
    unsigned from, to;
};

/* Packets since the start. */
struct edge_packets {
    uint64_t delivered, grants;
    uint64_t unacknowledged; /* how far the sender is ahead of `delivered`; it falls back with each retry */
    uint64_t retries;
};

struct rank_status {
    enum { RANK_ABSENT, RANK_RUNNING, RANK_SLEEPING, RANK_STOPPED } state;
    double cpu_s;
};

struct sim_job;

/* It needs at least 2 hosts. */
struct sim_job *sim_job_create(const struct job_plan *plan);
void sim_job_destroy(struct sim_job *job);
const struct job_edge *sim_job_edges(const struct sim_job *job, size_t *count);

/* `position` is an edge's. The time of a call may lie only a few iterations before that of an earlier call. */
struct edge_packets sim_job_packets(struct sim_job *job, size_t position, unsigned rail, double seconds);
struct rank_status sim_job_rank(struct sim_job *job, unsigned host, unsigned rail, double seconds);
/* Seeded noise from 0 to 1. */
double sim_job_random(const struct job_plan *plan, uint64_t subject, uint64_t turn);
