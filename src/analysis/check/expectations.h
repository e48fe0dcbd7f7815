/* The --expect options of a health check, and the findings for what does not meet them. */
#pragma once

#include "analysis/plan/cabling_plan.h"

/* Zero or NULL for no expectation. */
struct expectations {
    unsigned active_ports;
    double rate_bps;
    const struct snapshot *snapshot;
    const struct cabling_plan *plan;
};

/* Adds a finding for each shortfall. If something that is expected cannot be read, says so in `unverified`. */
void expectations_check(const struct expectations *expected, const struct snapshot *snapshot, finding_list *unmet,
                        char unverified[ERROR_SIZE]);
