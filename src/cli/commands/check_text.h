/* The text output of check. Its first line is the summary, as Nagios and schedulers expect. */
#pragma once

#include "analysis/check/verdict.h"

#include <stdio.h>

struct check_answer {
    struct verdict verdict;
    bool whole_fabric, names_host;
};

/* `answer` is a struct check_answer. */
void check_write_text(FILE *out, const struct snapshot *snapshot, const void *answer);
/* The closing line for several hosts. `hosts` says how many had each verdict. */
void check_write_host_counts(FILE *out, const size_t hosts[HEALTH_COUNT]);
