/* The one declaration of what analysis reads and what it makes. */
#pragma once

#include "backend/demand.h"
#include "model/gpu_rows.h"

#define ANALYSIS_TABLES (TABLE(FINDINGS) | TABLE(EVENTS) | TABLE(CONGESTION))
/* It reads these at every interval, at a slow pace, to explain a finding, and to check the whole subnet. */
#define ANALYSIS_LIVE_INPUTS (TABLE(DEVICES) | TABLE(PCI_FUNCTIONS) | TABLE(PORTS) | TABLE(RESOURCES))
#define ANALYSIS_SLOW_INPUTS (GPU_TOPOLOGY_TABLES | TABLE(SMS) | TABLE(LLDP_NEIGHBORS) | TABLE(PROCESSES))
#define ANALYSIS_DETAIL_INPUTS (TABLE(VLS) | TABLE(PRIORITIES) | TABLE(ROCE))
#define ANALYSIS_FABRIC_INPUTS (TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS))
/* The physical layer changes slowly, so it is read at a slow pace, but a complete sample waits for it. */
#define ANALYSIS_OWN_CABLE_INPUTS (TABLE(PHY) | TABLE(PEER_PHY))
#define ANALYSIS_FABRIC_CABLE_INPUTS (TABLE(FABRIC_PHY) | TABLE(SWITCH_VITALS))

/* If the demand has any of ANALYSIS_TABLES, adds what they are made from. `fabric` starts a sweep of the subnet. */
static inline void analysis_add_inputs(struct demand *demand, bool fabric)
{
    if (!(demand_tables(demand) & ANALYSIS_TABLES))
        return;
    demand->live |= ANALYSIS_LIVE_INPUTS | ANALYSIS_DETAIL_INPUTS | (fabric ? ANALYSIS_FABRIC_INPUTS : 0);
    demand->background |= ANALYSIS_SLOW_INPUTS;
    demand->background |=
        ANALYSIS_OWN_CABLE_INPUTS | (demand_tables(demand) & TABLE(FABRIC_PORTS) ? ANALYSIS_FABRIC_CABLE_INPUTS : 0);
    demand->follow_ups = true;
}
