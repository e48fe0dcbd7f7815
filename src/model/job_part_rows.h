/* The row that `rdmatop job` adds to each host's snapshot. It also marks a recording as that of one job. */
#pragma once

#include "model/object_rows.h"

/* In rising order of trouble. */
enum part_state { PART_MOVING = 1, PART_QUIET, PART_ABSENT, PART_STOPPED, PART_UNKNOWN };
enum hosts_origin { HOSTS_FROM_SLURM = 1, HOSTS_FROM_OPTION, HOSTS_THIS_HOST_ONLY, HOSTS_FROM_DEMO };

struct job_part_row {
    struct row head;
    const char *job, *user, *comm;
    uint32_t hosts, processes, qps, qps_err;
    struct traffic_rates traffic;
    uint8_t state, hosts_from;
};

extern const char *const part_state_names[PART_UNKNOWN + 1];

/* NULL unless the snapshot is one of `rdmatop job`. */
static inline const struct job_part_row *job_part_of(const struct snapshot *snapshot)
{
    return section_count(snapshot->sections[TABLE_JOB_PARTS]) ? snapshot->sections[TABLE_JOB_PARTS]->rows : NULL;
}
