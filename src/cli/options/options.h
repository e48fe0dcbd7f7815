/* The groups of options that several commands take, and opening what they describe. */
#pragma once

#include "cli/parser/parser.h"
#include "feed/live_host.h"

#include <stdio.h>

extern const struct option_group collection_options, export_options, screen_options, threshold_options, hosts_options,
    job_options;

/* Returns the I/O backend of this host, or of the simulator that --demo names. Sets the host's name in the settings. */
struct io *options_open_io(struct options *options);
struct live_host *options_open_live(struct options *options);
/* Returns the hosts that --hosts names, or NULL if that was not given. Exits if the options cannot work together. */
struct hosts_feed *hosts_open(const struct options *options);
/*
 * The demos of a job have hosts of their own, which hosts_open returns. This returns them with only the faulty one
 * shown, for output that describes one host. NULL for any other input.
 */
struct hosts_feed *demo_host_open(const struct options *options);
struct hostlist;
/* Adds hosts as --hosts does. `origin` is for messages. */
void hosts_add(const struct hostlist *list, const char *origin);
/*
 * Returns a job's hosts: those of --hosts, else those that Slurm names, else this host. Exits if Slurm says that the
 * job does not run. The stream reads `unwritten_rounds` before the first that it gives.
 */
struct hosts_feed *job_open(struct options *options, const char *id, uint64_t unwritten_rounds);
/* Raises the limit on open files, for commands that hold a descriptor for each host or client. */
void allow_many_files(void);

/* Options that several groups list. */
void take_count(struct options *options, const char *value);
void take_demo(struct options *options, const char *value);
void take_fabric(struct options *options, const char *value);
void take_filter(struct options *options, const char *value);
void take_output(struct options *options, const char *value);
void take_tables(struct options *options, const char *value);

struct export_format {
    const char *option;
    void (*write)(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
    table_set (*default_tables)(void);
    void (*write_header)(FILE *out, const struct selection *selection);
    const char *ending;
    bool replaces_file; /* with each snapshot, in place of adding to it */
};
extern const struct export_format json_format, csv_format, prometheus_format, summary_export_format;
/* Without an option for a format, it is plain text: whole tables if any option chooses among them, or else a summary.
 */
const struct export_format *export_format_of(const struct options *options);

bool export_option_given(const struct options *options);
/* Whether to export in place of showing the dashboard: an export option was given, or the output is not a terminal. */
bool export_is_wanted(const struct options *options);
/* Refuses named tables that need --fabric, and fills the selection from `defaults` if none were named. */
void choose_tables(struct options *options, table_set defaults);
/* The tables to collect for that selection. */
struct demand demand_of_selection(const struct options *options, table_set named);
/* Applies --columns and --bytes to plain text, but only from the command line: settings must not affect scripts. */
void choose_plain_columns(struct options *options);

struct dashboard_input;
/* Returns the exit status. */
int dashboard_run(struct options *options, const struct dashboard_input *input);
