/*
 * What rdmatop would record on each host of a simulated job. Unlike the simulated host, these are made as rows, since a
 * thousand collectors would not fit in one process. Each host has its own clocks, and samples at its own moments.
 */
#pragma once

#include "model/snapshot.h"
#include "sim/job/job.h"

#define DEMO_JOB_ID "48213"

struct demo_job;
struct sim;

/*
 * If `fabric` is not NULL, the ports get the addresses and cables that they have in it. With `has_addresses`, each QP
 * has its peer's LID, as root gets it on mlx5. `start_wall_ns` is the wall time at which the job starts.
 */
struct demo_job *demo_job_create(const struct job_plan *plan, const struct sim *fabric, bool has_addresses,
                                 uint64_t start_wall_ns);
void demo_job_destroy(struct demo_job *demo);

/*
 * Replaces each of the plan's `hosts` snapshots with the host's sample in the interval that starts at `seconds`. Times
 * must rise from call to call. Rates cover the time since the last call.
 */
void demo_job_sample(struct demo_job *demo, double seconds, double interval_s, struct snapshot *snapshots);

const char *demo_job_host_name(unsigned host);
uint32_t demo_job_pid(const struct job_plan *plan, unsigned host, unsigned rail);
