/* What record and serve collect at all times. */
#pragma once

#include "analysis/inputs.h"
#include "model/object_rows.h"

/* The `wanted` tables, with findings, events and the health of the sources. Costly tables come at a slow pace. */
static inline struct demand continuous_demand(struct demand wanted, bool fabric)
{
    table_set costly = TABLE(SMS) | TABLE(PROCESSES) | TABLE(JOBS) | TABLE(UNACCOUNTED) | TABLE(NODE_DETAILS);

    costly |= GPU_TOPOLOGY_TABLES;
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        costly |= TABLE_BIT(resource_tables[kind]);
    /* Ranks and QPs that are new must be seen soon, if one job is being watched. */
    costly &= wanted.job ? ~TABLE(PROCESSES) : costly;
    wanted.background |= wanted.live & costly;
    wanted.live = (wanted.live & ~costly) | TABLE(SOURCES) | TABLE(FINDINGS) | TABLE(EVENTS) | TABLE(SAMPLED_QPS);
    wanted.continuous = true;
    analysis_add_inputs(&wanted, fabric);
    return wanted;
}
