/* What the commands that export, record, replay and serve have in common. */
#pragma once

#include "base/hash_map.h"
#include "cli/cli.h"
#include "export/output_file.h"

extern const struct option_group hosts_options;

/* The feed of the hosts that --hosts names, or NULL if that was not given. It refuses what cannot work. */
struct hosts_feed *hosts_open(const struct options *options);

/* Options that several groups list. */
void take_count(struct options *options, const char *value);
void take_tables(struct options *options, const char *value);
void take_filter(struct options *options, const char *value);

/* Refuses named tables that need --fabric, and fills the selection from `usual` if none were named. */
void choose_tables(struct options *options, table_set usual);
/* The tables to collect for that selection. */
struct demand demand_of_selection(const struct options *options, table_set named);

/* Zero all but the first three. */
struct gaps {
    const struct options *options;
    struct export_input input; /* may be zeroed for this host */
    table_set named;           /* by --tables or --csv */
    struct map told;           /* for the caller to clear */
};
/*
 * Warns of what the options ask for and this snapshot could not see: any device, a --device pattern, the fabric, or a
 * named table. Call it for the first complete snapshot, or for each; each gap is told once.
 */
void gaps_explain(struct gaps *gaps, const struct snapshot *snapshot);

/* `down` records whether each host that has ever been down still is. */
void warn_if_host_went_down(struct map *down, const struct snapshot *snapshot);

/* Writes the file's snapshots as a new recording, and returns the exit status. */
int excerpt_run(struct snapshot_file *input, const char *path);
/* For an output that is not text. */
void refuse_terminal(const struct output *output);
/* Whether any export option was given. */
bool export_is_named(const struct options *options);

/*
 * Some formats need an ending to be whole. Between writes, a signal that stops the program then writes those bytes,
 * which must last, and exits with success. Call the first before each write, and the second after it. If the bytes
 * cannot be written, or `fd` is -1, the status is that of the signal.
 */
void ending_hold(const struct output *output);
void ending_offer(int fd, const void *bytes, size_t size);
/* SIGHUP, which logrotate and service managers send, then stops the program only if its terminal has gone. */
void ending_outlast_hangup(void);

/* For the commands that hold a descriptor for each host or client. */
void allow_many_files(void);
