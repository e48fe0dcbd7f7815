/* Narrows a host's snapshot to one job. */
#pragma once

#include "model/job_part_rows.h"

struct watched_job {
    const char *title; /* as the user typed it; interned */
    const char *names; /* for job_is_named */
    uint32_t hosts;
    enum hosts_origin hosts_from;
};

/* The tables that job_part_narrow needs. On RoCE, pairing QPs by address needs the GIDs too. */
#define JOB_PART_INPUTS (TABLE(DEVICES) | TABLE(PORTS) | TABLE(GIDS) | TABLE(QPS) | TABLE(PROCESSES) | TABLE(JOBS))

/* Drops other jobs' processes, objects and findings, and adds `job_parts`. What is about the host itself stays. */
void job_part_narrow(struct snapshot *snapshot, const struct watched_job *job);
