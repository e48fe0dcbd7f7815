/* What the fuzz targets share. Each defines the first two functions. */
#pragma once

#include "analysis/analysis.h"
#include "rig.h"

#include <stdio.h>

#define EVERY_TABLE ((TABLE_BIT(TABLE_COUNT) - 1) & ~tables_flagged(TABLE_INTERNAL))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Calls fuzz_keep_seed for each input to start from. */
void fuzz_make_seeds(void);

/* A target may define the first, and call libFuzzer's own from it. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

void fuzz_keep_seed(const void *data, size_t size);
/* For a seed that the caller writes itself. Valid until the next call. */
const char *fuzz_next_seed_path(void);
/* For parsers that want a file: the path of one in memory, which holds these bytes until the next call. */
const char *fuzz_as_file(const void *data, size_t size);
/* Judged samples of small hosts and fabrics with faults, in runs of two, with a few tables in each run. */
void fuzz_each_run(void (*each)(const struct snapshot run[2]));
/* Rows that may be changed; NULL for NULL. */
struct section *fuzz_copy_section(const struct section *section);

/* Ends the process in a way that libFuzzer reports. */
PRINTF_LIKE(1) _Noreturn void fuzz_fail(const char *format, ...);
/* Fails if the text could drive a terminal, or is not UTF-8. */
void fuzz_require_clean(const char *what, const char *text);

/* Does to snapshots all that the commands do. Zeroed means new. */
struct consumer {
    struct analysis *analysis;
    struct snapshot before, judged;
};
void consumer_take(struct consumer *consumer, const struct snapshot *snapshot);
/*
 * Compares the last two, then records, shows or exports in one format, as `choice` has it, and frees everything.
 * To do them all would take far longer than the parser under test.
 */
void consumer_finish(struct consumer *consumer, uint64_t choice);
