/* Reads the snapshots that json_write wrote, however they have been reformatted since. */
#pragma once

#include "export/json_scanner.h"
#include "model/snapshot.h"

struct json_reader {
    struct json_scanner input; /* has the error */
    table_set unwanted;        /* tables to skip; set it after json_reader_start */
    char warning[ERROR_SIZE];  /* "LINE: what is wrong", for the first value that was read as null */
};

/* The text is those bytes, followed by what `fd` gives unless it is -1. The caller closes it. */
void json_reader_start(struct json_reader *reader, int fd, const char *bytes, size_t size);
/* Replaces the snapshot with the next document. Returns false at the end, or with `input.error` set. */
bool json_read(struct json_reader *reader, struct snapshot *snapshot);
/* Accepts a zeroed reader. */
void json_reader_free(struct json_reader *reader);
