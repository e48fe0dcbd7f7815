/* A recording's older files, FILE.1, FILE.2 and so on, and which of them are kept. */
#pragma once

#include "recording/sample_index.h"

#include <limits.h>

/*
 * With either limit, a full FILE becomes FILE.1, that becomes FILE.2, and so on. An older file is deleted once the
 * files newer than it hold as much as `keep` full ones.
 */
struct rotation_rules {
    uint64_t most_bytes, longest_ns; /* the limits of one file; 0 for none */
    unsigned keep;
    bool overwrite;       /* replace files that are not ours */
    uint64_t interval_ns; /* between samples, if known */
};

static inline bool rotation_is_on(const struct rotation_rules *rules)
{
    return rules->most_bytes || rules->longest_ns;
}

typedef char numbered_path[PATH_MAX + 16];
/* Returns FILE.number, or FILE itself for 0. */
const char *rotation_name(numbered_path out, const char *path, unsigned number);

enum file_kind { FILE_MISSING, FILE_EMPTY, FILE_RECORDING, FILE_FOREIGN };
enum file_kind file_kind_of(const char *path);

/* The time that a file's samples cover. Long gaps are capped, since they may be steps of the clock. */
uint64_t rotation_age_ns(const struct sample_index *index, const struct rotation_rules *rules);

/* Moves FILE to FILE.1, and the others up as far as needed. It deletes nothing. Returns 0 or a negative errno. */
int rotation_shift(const char *path, const struct rotation_rules *rules);
/* Deletes the files that are beyond the retention. */
void rotation_prune(const char *path, const struct rotation_rules *rules);
