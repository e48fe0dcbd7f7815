/*
 * The traffic of processes. Two sources feed it: the dumps of all QPs, and the QPs that are read by number between
 * dumps. It publishes the qps, processes, jobs and unaccounted tables for both. Any thread may call any function.
 */
#pragma once

#include "backend/source.h"

#define TRAFFIC_TABLES (TABLE(QPS) | TABLE(PROCESSES) | TABLE(JOBS) | TABLE(UNACCOUNTED))

struct process_traffic;
struct process_traffic *traffic_create(void);
void traffic_destroy(struct process_traffic *traffic);

/* Gives the QPs of a dump their activity and rates. They must have their owners. Either section may be NULL. */
void traffic_take_dump(const struct source_poll *poll, struct section *qps, const struct section *processes);

/* Chooses the QPs to read in this interval. Returns false if there are none. */
bool traffic_plan_reads(const struct source_poll *poll);
/* Chooses those of them that must be read again at once, because a PSN can wrap within an interval. */
bool traffic_plan_second_reads(const struct source_poll *poll);
typedef LIST(struct watched_qp) watched_qp_list;
/* Appends the chosen QPs of one device. */
void traffic_planned_reads(struct backend *backend, const char *device, watched_qp_list *list);
/* Takes what was read, which may be NULL. A row without a state stands for a QP that no longer exists. */
void traffic_take_reads(const struct source_poll *poll, const struct section *qps);
/* Whether these QPs are published: on demand or, if they are few, for the findings about jobs. */
bool traffic_lists_qps(const struct source_poll *poll, const struct section *qps);
