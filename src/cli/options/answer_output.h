/* What check, route, diff and report share. */
#pragma once

#include "cli/cli.h"
#include "export/output_file.h"

extern const struct command report_command;
extern const struct option_group threshold_options;
extern const struct option_group answer_options;

/* Where a command's answer goes. Opening finds out before any work whether it can be written. */
struct answer_output {
    struct output output;
    const char *path;
    int failure_exit;
};

void answer_open(struct answer_output *destination, const struct options *options, int failure_exit);
/* Writes these tables if --json was given; otherwise calls `write_text`. */
void answer_write(struct answer_output *destination, const struct snapshot *snapshot, table_set json_tables,
                  void (*write_text)(FILE *out, const struct snapshot *snapshot, const void *context),
                  const void *context);

/*
 * Leaves the last snapshot of a file in `snapshot`, after handing each one to `each` unless that is NULL. Exits
 * with `failure_exit` if the file is not wholly readable, or if it holds several hosts and there is no `each`.
 */
void read_snapshots(const char *path, struct snapshot *snapshot, int failure_exit,
                    void (*each)(struct snapshot *snapshot, void *context), void *context);
