/* The commands, and what several of them share. */
#pragma once

#include "cli/output/output.h"

extern const struct command *const commands[];
extern const struct command dashboard_command, check_command, cable_command, diff_command, route_command,
    record_command, replay_command, report_command, serve_command, job_command, why_command, capture_command;

/*
 * Leaves the last snapshot of a file in `snapshot`, after handing each one to `each` unless that is NULL. Exits
 * with `failure_exit` if the file is not wholly readable, or if it holds several hosts and there is no `each`.
 */
void read_snapshots(const char *path, struct snapshot *snapshot, int failure_exit,
                    void (*each)(struct snapshot *snapshot, void *context), void *context);
/* Writes the file's snapshots as a new recording, and returns the exit status. */
int excerpt_run(struct snapshot_file *input, const char *path);
