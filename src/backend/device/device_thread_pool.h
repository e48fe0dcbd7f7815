/*
 * A thread pool with one task for each device, so that a stuck device delays no other. One thread runs the tasks in
 * order, and more are started only while it is blocked.
 */
#pragma once

#include "backend/device/inventory.h"

struct device_task {
    struct device *device;
    void *state; /* starts zeroed, and lives as long as the device */

    /* For the run in progress. */
    struct source_poll poll;
    struct section *fresh[TABLE_COUNT];
    uint64_t cost_ns;
    uint64_t max_cost_ns; /* a run may set this, so that time spent stuck does not count as its cost */

    /* What the last finished run made. A run may read these; only the pool changes them. */
    const struct section *parts[TABLE_COUNT];
    uint64_t last_cost_ns;

    enum { TASK_IDLE, TASK_QUEUED, TASK_RUNNING, TASK_FINISHED } stage;
    uint64_t poll_number; /* of the last poll that it ran for */
    bool wanted;
};

/* The task's part of a table. Asking for it makes the table count as collected, even if it stays empty. */
struct section *task_part(struct device_task *task, enum table_id table);
/* Adds a stamped row to that part. */
void *task_row(struct device_task *task, enum table_id table);
/* Reports the status of one part of the source's work, as poll_note does. */
PRINTF_LIKE(5)
void task_note(struct device_task *task, const char *name, table_set explains, enum source_status status,
               const char *reason, ...);
/* Whether the device can be asked over netlink; if not, says so. */
bool task_needs_netlink(struct device_task *task);
/* Opening a verbs context takes firmware resources, so a check opens none on a host's virtual functions. */
bool task_may_open_verbs(const struct device_task *task);
/* Reports a failed read of a table, and keeps its last rows as stale. */
void task_fail(struct device_task *task, enum table_id table, int error);

struct device_pool_plan {
    size_t state_size;
    bool lists_stuck_devices; /* so `finish` is called even if no task has finished */
    bool needs_every_result;  /* so `finish` also sees a run that ended too late for its own poll */
    table_set unpublished;    /* the pool does not publish these, since `finish` deals with them */
    /*
     * To save a copy of these large tables, each task's part becomes a slice of the joined one. So a task's next run
     * sees what `finish` did to its rows, and `finish` must not move them.
     */
    table_set sliced;
    void (*run)(struct device_task *task);
    void (*release)(void *state);
    /* Sees the joined tables, on the source's thread, before they are published. May be NULL. */
    void (*finish)(void *source_state, struct source_poll *poll, struct section *joined[TABLE_COUNT]);
};

/* It starts zeroed. */
struct device_pool {
    const struct device_pool_plan *plan;
    const struct device_list *devices; /* during a poll */
    pthread_mutex_t lock;              /* guards each task's stage, and all below */
    pthread_cond_t work_ready, work_done;
    LIST(struct device_task *) tasks;
    size_t next_task;
    uint64_t polls;
    unsigned threads, idle_threads;
    bool stopping;
    bool has_late_result; /* that the next run of its task would replace before it is published */
};

/* Runs the tasks and publishes their parts, joined in device order: early, if some are slow, and again when they end.
 */
void device_pool_poll(struct device_pool *pool, const struct device_pool_plan *plan, struct source_poll *poll,
                      void *source_state);
/* The tables that hold a part from this device. For the source's own thread. */
table_set device_pool_tables_from(const struct device_pool *pool, const char *device);
/* Waits for the runs under way. `state` is the pool. */
void device_pool_release(void *state);
