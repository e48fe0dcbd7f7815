/*
 * Analyses the snapshots of a file, which may hold several hosts: each host has its own history, and the cluster stage
 * runs after each round. A round ends when a host comes again. No I/O; one thread at a time.
 */
#pragma once

#include "analysis/analysis.h"

/* Snapshots of further hosts are not analysed. */
enum { FILE_MAX_HOSTS = 4096 };
/* Files may be joined from runs at different times. A snapshot this far from its round's median is not compared. */
#define MAX_CLOCK_SKEW (60 * SECOND)

struct file_analysis;

/* The arguments are as for analysis_create. */
struct file_analysis *file_analysis_create(const struct thresholds *thresholds, uint64_t interval_ns);
/* Accepts NULL. */
void file_analysis_destroy(struct file_analysis *file);

/*
 * Takes any host's next snapshot. Runs that host's analysis if the snapshot has ports and no findings, and attaches the
 * cross-host findings of the last complete round, unless the file turns out to have its own.
 */
void file_analysis_add(struct file_analysis *file, struct snapshot *snapshot);
/* One host's analysis, for a caller that runs it before file_analysis_add. NULL for a host beyond the limit. */
struct analysis *file_analysis_of_host(struct file_analysis *file, const char *host);
/*
 * Ends the last round. Returns each host's last snapshot, with that round's cross-host findings, in the order in which
 * the hosts first came. The analysis still owns them, and may then only be destroyed.
 */
struct snapshot *file_analysis_finish(struct file_analysis *file, size_t *count);
