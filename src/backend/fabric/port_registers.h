/* Reads the physical layer of a fabric's ports: from registers, or else from PortExtendedSpeedsCounters. */
#pragma once

#include "backend/fabric/slow_reads.h"

#define PORT_PHY_TABLES (TABLE(FABRIC_PHY) | TABLE(FABRIC_PHY_LANES) | TABLE(FABRIC_FEC_HISTOGRAM))

/* Reads each port to the depth in `fabric->registers`. */
extern const struct slow_read port_registers_rolling;

/* Queues the reading of both ends of the cable at a port, even if one of them is outside the fabric's scope. */
void port_registers_queue_cable(struct fabric *fabric, struct node *node, unsigned number, enum phy_depth depth);
/*
 * Fills `phy` with what has been read of a port, and with its names and state. Returns false if nothing has been read.
 * The row goes stale by `period_ns`. The histogram is valid until the fabric's engine runs again.
 */
bool port_registers_result(const struct fabric *fabric, const struct node *node, unsigned number, uint64_t period_ns,
                           struct phy_port *phy);

/* For register_port_numbers.c and extended_speeds_counters.c. The first creates them on first use. */
struct port_registers *port_registers(struct node *node, unsigned number);
void port_registers_resume(struct fabric *fabric, struct node *node, unsigned number);
/* A reading without counts, of the port's present width and speed. */
struct ber_counts port_registers_blank_counts(const struct port *port, uint64_t at_ns);
