/* Finds the errors of NCCL, UCX, Open MPI and libfabric in a log. It keeps only fields, and never a line's text. */
#pragma once

#include "base/hash_map.h"
#include "model/diagnosis_rows.h"

enum { LOG_LINE_BYTES = 4096, LOG_MOST_ERRORS = 10000 };

/* Zeroed means new. */
struct log_parser {
    struct section *errors;
    struct map by_ends;
    /* Errors that a later line may complete. With many ranks, lines of others come in between. */
    struct log_error_row open[16];
    size_t open_count;
    char line[LOG_LINE_BYTES], wrapped[2][LOG_LINE_BYTES];
    size_t length;
    uint32_t lines, wrapped_from;
    bool in_escape;
    uint64_t left_out; /* lines of errors beyond LOG_MOST_ERRORS */
};

/* Takes any bytes, in pieces of any size. */
void log_parser_add(struct log_parser *parser, const char *bytes, size_t size);
/* Returns the table `log_errors`, with one row chosen unless it is empty, and frees the rest. */
struct section *log_parser_finish(struct log_parser *parser);

/* What tells one peer from another, as far as the text goes; NULL if it names none. */
const char *log_error_peer(const struct log_error_row *error);
/* How many different hosts have an error about the same peer as this one. */
size_t log_hosts_that_blame(const struct section *errors, const struct log_error_row *error);

/* Interns an IP address or GID in its usual form. Returns NULL unless `text` starts with one. */
const char *address_at(const char *text);
