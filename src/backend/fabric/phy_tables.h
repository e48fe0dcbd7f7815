/* The part of a sweep that reads and publishes the fabric's tables of the physical layer. */
#pragma once

#include "backend/fabric/port_registers.h"

#define PHY_TABLES (PORT_PHY_TABLES | TABLE(SWITCH_VITALS))

struct phy_tables {
    /* The source sets these for each sweep. */
    table_set whole;   /* the tables that hold the whole subnet; the others hold only what is in focus */
    table_set rolling; /* those of them that are read a little at a time */

    table_set published_whole;
    uint64_t published_ns; /* 0 while nothing is published */
    size_t port_rows;
    bool had_focus, reported_denial;
};

/* Call before anything else is queued for the focus. Queues all that there is to know about the cable in focus. */
void phy_tables_start_sweep(const struct phy_tables *state, struct fabric *fabric, const struct source_poll *poll);
/*
 * Whether to publish after the rolling reads, and not with the counters. A table is in memory twice while it is being
 * replaced, so two large ones are not replaced at the same time.
 */
bool phy_tables_come_last(const struct phy_tables *state, const struct source_poll *poll);
void phy_tables_publish(struct phy_tables *state, struct fabric *const *fabrics, size_t count,
                        const struct source_poll *poll);
