/* Finds a job's hosts for the dashboard. Slurm may take many seconds to answer, so a thread asks it. */
#pragma once

#include "remote/slurm.h"
#include "ui/ui.h"

struct job_lookup {
    char id[PROMPT_SIZE];
    atomic_uint holders;
    int wake_fd;
    atomic_bool is_done; /* read the rest only after this is set */
    bool is_running;
    struct slurm_job job;
};

/* Whether what was typed is a job's id, and not a host list. */
bool text_is_job_id(const char *text);
/* The dashboard draws a new frame when the lookup is done. */
struct job_lookup *job_lookup_start(const struct ui *ui, const char *id);
/*
 * Adds the hosts that Slurm named, or else the watched hosts that run the job, and their peers. The lookup must be
 * done. If there are none, `job.reason` says why.
 */
void job_lookup_add_hosts(struct ui *ui, const struct job_lookup *lookup, struct hostlist *hosts);
/* It need not be done, and may be NULL. */
void job_lookup_release(struct job_lookup *lookup);
