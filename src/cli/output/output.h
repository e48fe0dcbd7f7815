/* How commands write their results: exports, single answers, and warnings about what is missing from them. */
#pragma once

#include "base/hash_map.h"
#include "cli/options/options.h"
#include "export/output_file.h"

struct export_input {
    struct sample_stream *stream;
    /* What is behind the stream. Both are NULL for this host. */
    struct snapshot_file *file;
    struct cluster *cluster;
    table_set more_tables; /* that are written by default, beside the format's own */
};
/* Writes the snapshots as the export options say, and returns the exit status. */
int export_run(struct options *options, const struct export_input *input);
/* Prints the stream's note, if it has a new one. */
void warn_of_note(struct sample_stream *stream);
/* `down` records whether each host that has ever been down still is. */
void warn_if_host_went_down(struct map *down, const struct snapshot *snapshot);
/* Exits if a recording would be written to a terminal. */
void refuse_terminal(const struct output *output);

/* Where the one answer of a command such as check or route goes. */
struct answer_output {
    struct output output;
    const char *path;
    int failure_exit;
};
extern const struct option_group answer_options;
/* Exits now, before any work, if the file cannot be written. */
void answer_open(struct answer_output *destination, const struct options *options, int failure_exit);
/* Writes these tables if --json was given; otherwise calls `write_text`. */
void answer_write(struct answer_output *destination, const struct snapshot *snapshot, table_set json_tables,
                  void (*write_text)(FILE *out, const struct snapshot *snapshot, const void *context),
                  const void *context);

/* Zero all but the first three. */
struct missing_data {
    const struct options *options;
    struct export_input input; /* may be zeroed for this host */
    table_set named;           /* by --tables or --csv */
    struct map warned;         /* for the caller to clear */
};
/*
 * Warns of what the options ask for and the snapshot lacks: any device, a --device pattern, the fabric, or a named
 * table. Call it for the first complete snapshot, or for each; no warning is repeated.
 */
void warn_of_missing_data(struct missing_data *missing, const struct snapshot *snapshot);

/*
 * Some formats need closing bytes to be valid. Call the first function before each write and the second after it. A
 * stopping signal between writes then writes those bytes, which must stay valid, and exits with success. If they cannot
 * be written, or `fd` is -1, the exit status is that of the signal.
 */
void signals_defer(const struct output *output);
void signals_resume(int fd, const void *closing_bytes, size_t size);
/* logrotate and service managers send SIGHUP. After this call it stops the program only if its terminal has gone. */
void signals_survive_hangup(void);
