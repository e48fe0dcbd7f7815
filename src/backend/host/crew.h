/*
 * Runs one job for each device, so that a stuck device delays no other. One thread takes the jobs in turn;
 * more join in only while it is held up.
 */
#pragma once

#include "backend/host/inventory.h"

struct job {
    struct device *device;
    void *state; /* starts zeroed, and lives as long as the device */

    /* For the run in progress. */
    struct poll poll;
    struct section *fresh[TABLE_COUNT];
    uint64_t cost_ns; /* if 0, the time that the run takes */

    /* What the last finished run made. A run may read these; only the crew changes them. */
    const struct section *parts[TABLE_COUNT];
    uint64_t last_cost_ns;

    enum { JOB_IDLE, JOB_QUEUED, JOB_RUNNING, JOB_FINISHED } stage;
    uint64_t turn; /* the last poll that it ran for */
    bool wanted;
};

/* The job's part of a table. Asking for it makes the table count as collected, even if it stays empty. */
struct section *job_part(struct job *job, enum table_id table);
/* Adds a stamped row to that part. */
void *job_row(struct job *job, enum table_id table);
/* Says how a side source is doing, in a row of its own among the sources. */
PRINTF_LIKE(5)
void job_note(struct job *job, const char *name, table_set explains, enum source_status status, const char *reason,
              ...);
/* Whether the device can be asked over netlink; if not, says so. */
bool job_needs_netlink(struct job *job);
/* Opening a context costs the function firmware resources, so a check opens none on a host's virtual functions. */
bool job_may_open_verbs(const struct job *job);
/* Reports a failed read of a table, and keeps its last rows as stale. */
void job_fail(struct job *job, enum table_id table, int error);

struct crew_plan {
    size_t state_size;
    bool lists_stuck_devices; /* so `finish` is called even if no job has finished */
    void (*run)(struct job *job);
    void (*release)(void *state);
    /* Sees the joined tables, on the source's thread, before they are published. May be NULL. */
    void (*finish)(void *source_state, struct poll *poll, struct section *joined[TABLE_COUNT]);
};

/* Zeroed means new. */
struct crew {
    const struct crew_plan *plan;
    const struct device_list *devices; /* during a poll */
    pthread_mutex_t lock;              /* guards each job's stage, and all below */
    pthread_cond_t work_ready, work_done;
    LIST(struct job *) jobs;
    size_t next_job;
    uint64_t turns;
    unsigned threads, idle_threads;
    bool stopping;
};

/* Runs the jobs and publishes their parts, joined in device order: early, if some are slow, and again when they end. */
void crew_poll(struct crew *crew, const struct crew_plan *plan, struct poll *poll, void *source_state);
/* The tables that hold a part from this device. For the source's own thread. */
table_set crew_tables_from(const struct crew *crew, const char *device);
/* Waits for the runs under way. `state` is the crew. */
void crew_release(void *state);
