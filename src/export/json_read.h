/* Reading back what json_write wrote, however it has been reformatted since. */
#pragma once

#include "base/user_file.h"
#include "model/table.h"

#include <stdio.h>

enum { JSON_MAX_DEPTH = 16, JSON_MAX_VALUE_BYTES = 1 << 20 };

/* Start with all but `in` zeroed. */
struct json_reader {
    FILE *in;
    size_t lines, row_bytes;
    LIST(char) text;          /* of the value in hand */
    char error[ERROR_SIZE];   /* "LINE: what is wrong" */
    char warning[ERROR_SIZE]; /* the same, for the first value that was passed over */
};

/* Replaces the snapshot with the next document. False at the end, or with `error` set. */
bool json_read(struct json_reader *reader, struct snapshot *snapshot);
void json_reader_free(struct json_reader *reader);
