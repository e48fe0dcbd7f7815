/* A recording on its way to a file or a pipe. Each sample is written at once, so a kill loses only the last. */
#pragma once

#include "base/user_file.h"
#include "export/output.h"
#include "export/recorder.h"

/* With either limit, a full FILE becomes FILE.1, that becomes FILE.2, and so on up to `keep`. */
struct record_rules {
    uint64_t most_bytes, longest_ns; /* 0 for no limit */
    unsigned keep;
    bool overwrite; /* files that are in the way */
};

struct record_file {
    struct output output;
    struct record_rules rules;
    struct recorder recorder;
    uint64_t samples, bytes, begun_ns; /* of the current file */
    char error[ERROR_SIZE];
    bool in_the_way; /* the error is a file that `overwrite` would replace */
};

/* These return false with `error` set. A file is not touched until its first sample is whole. */
bool record_file_open(struct record_file *file, const char *path, const struct record_rules *rules);
bool record_file_add(struct record_file *file, const struct snapshot *snapshot);
/* Also after a failure, to free it. */
bool record_file_close(struct record_file *file);
