/* What the commands that export, record, replay and serve have in common. */
#pragma once

#include "cli/cli.h"
#include "export/output.h"

extern const struct option_group hosts_options;

/* The feed of the hosts that --hosts names, or NULL if that was not given. It refuses what cannot work. */
struct feed *hosts_open(const struct options *options);

/* Options that several groups list. */
void take_count(struct options *options, const char *value);
void take_tables(struct options *options, const char *value);
void take_filter(struct options *options, const char *value);

/* Refuses named tables that need --fabric, and fills the selection from `usual` if none were named. */
void choose_tables(struct options *options, table_set usual);
/* The tables to collect for that selection. */
struct demand demand_of_selection(const struct options *options, table_set named);

/*
 * Some formats need an ending to be whole. Between writes, a signal that stops the program then writes those bytes,
 * which must last, and exits with success. Call the first before each write, and the second after it.
 */
void ending_hold(const struct output *output);
void ending_offer(const struct output *output, const void *bytes, size_t size);

/* For the commands that hold a descriptor for each host or client. */
void allow_many_files(void);
