/* What check, route, diff and report share. */
#pragma once

#include "cli/cli.h"
#include "export/output_file.h"

extern const struct command report_command;
extern const struct option_group threshold_options;
extern const struct option_group report_options;

/* Where a command's answer goes. Opening finds out before any work whether it can be written. */
struct report {
    struct output output;
    const char *path;
    int failure_exit;
};

void report_open(struct report *report, const struct options *options, int failure_exit);
/* Writes these tables if --json was given; otherwise calls `write_words`. */
void report_write(struct report *report, const struct snapshot *snapshot, table_set json_tables,
                  void (*write_words)(FILE *out, const struct snapshot *snapshot, const void *context),
                  const void *context);

/*
 * Leaves the last snapshot of a file in `snapshot`, after handing each one to `each` unless that is NULL. Exits
 * with `failure_exit` if the file is not wholly readable, or holds several hosts.
 */
void read_snapshots(const char *path, struct snapshot *snapshot, int failure_exit,
                    void (*each)(struct snapshot *snapshot, void *context), void *context);
