/* What a health check concludes from a judged snapshot, and from what its user expects. */
#pragma once

#include "analysis/thresholds.h"

/* Zero or NULL for no expectation. */
struct expectations {
    unsigned active_ports;
    double rate_bps;
    const struct snapshot *snapshot;
};

/* Adds to the snapshot's findings whatever falls short. */
void expectations_check(const struct expectations *expected, const struct thresholds *thresholds,
                        struct snapshot *snapshot);

/* The exit statuses of Nagios plug-ins. */
enum health { HEALTH_OK, HEALTH_WARNING, HEALTH_CRITICAL, HEALTH_UNKNOWN };

struct verdict {
    enum health health;
    bool may_change; /* a finding that would count is within its grace period */
    char summary[400];
};

/* Unless `whole_fabric`, only this host's own faults count. */
struct verdict verdict_reach(const struct snapshot *snapshot, bool whole_fabric);

static inline bool verdict_counts(const struct finding_row *finding, bool whole_fabric)
{
    return whole_fabric || finding->own_fault;
}
