/* Reading back what json_write wrote, however it has been reformatted since. */
#pragma once

#include "base/user_file.h"
#include "model/snapshot.h"

struct json_reader {
    table_set unwanted; /* passed over; set it after the start */
    int fd;
    char *buffer;
    size_t at, size;          /* the bytes from `at` on are yet to be parsed */
    size_t lines;             /* that ended before `at` */
    char error[ERROR_SIZE];   /* "LINE: what is wrong" */
    char warning[ERROR_SIZE]; /* the same, for the first value that was passed over */
};

/* The text is those bytes, and then whatever `fd` gives unless that is -1. The caller closes it. */
void json_reader_start(struct json_reader *reader, int fd, const char *bytes, size_t size);
/* Replaces the snapshot with the next document. False at the end, or with `error` set. */
bool json_read(struct json_reader *reader, struct snapshot *snapshot);
/* Accepts a zeroed one. */
void json_reader_free(struct json_reader *reader);
