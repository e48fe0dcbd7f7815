/* Asks Slurm, through squeue and scontrol, which hosts a job runs on. */
#pragma once

#include "base/hostlist.h"
#include "base/user_file.h"

#define SLURM_TIMEOUT (30 * SECOND)

enum slurm_answer {
    SLURM_RUNNING,
    SLURM_ABSENT,  /* Slurm is not installed or not configured here, or the id is not one of Slurm's */
    SLURM_REFUSED, /* the job is unknown or does not run, or the controller does not answer */
};

struct slurm_job {
    struct hostlist hosts; /* by host name, which may differ from Slurm's name for the node */
    /*
     * What its processes have in the field `job`, with commas between. An array's task and each component of a
     * heterogeneous job have a number of their own there.
     */
    char names[1024];
    char reason[ERROR_SIZE]; /* for any answer but SLURM_RUNNING */
};

/* `id` is as Slurm's own commands take it (77, 77_3, 77+1, 77.0), or starts with "slurm:". Free `hosts` afterwards. */
enum slurm_answer slurm_find_job(const char *id, uint64_t timeout_ns, struct slurm_job *job);
