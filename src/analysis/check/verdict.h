/* The verdict of a health check, from an analysed snapshot and from what the user expects. */
#pragma once

#include "analysis/check/expectations.h"

/* The exit statuses of Nagios plug-ins. */
enum health { HEALTH_OK, HEALTH_WARNING, HEALTH_CRITICAL, HEALTH_UNKNOWN };
enum { HEALTH_COUNT = HEALTH_UNKNOWN + 1 };

/* What a check was asked to do, and what data it had. */
struct verdict_options {
    struct expectations expected;
    const struct thresholds *thresholds;
    bool whole_fabric; /* otherwise only this host's own faults count */
    bool is_of_a_file;
    bool saw_one_instant;    /* so errors that are rising could not be seen */
    bool continues_last_run; /* the sample has no rates of its own, but the state covers the time before it */
    bool offers_state;       /* totals of unknown age get a note that points to --state */
};

struct verdict {
    enum health health;
    bool may_change;     /* a finding that would count is within its grace period */
    bool rests_on_rates; /* it has a finding that only fresh rates can confirm or clear */
    bool plan_is_wrong;  /* the cabling plan contradicts itself, and the summary says where */
    char summary[ERROR_SIZE];
};

/* Adds the check's own findings to the snapshot's, and derives the verdict from them all. */
struct verdict verdict_compute(const struct verdict_options *options, struct snapshot *snapshot);

static inline bool verdict_counts(const struct finding_row *finding, bool whole_fabric)
{
    return !finding_is_cross_host(finding) && finding->kind != FINDING_GPU_FAR_ADAPTER &&
           (whole_fabric || finding->own_fault);
}
