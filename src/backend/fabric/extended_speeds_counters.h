/* PortExtendedSpeedsCounters, the standard source of bit errors, for ports whose registers cannot be read. */
#pragma once

#include "backend/fabric/topology.h"

/* 0 if the port has no such counters, or they may not be read. */
unsigned extended_speeds_cost(const struct fabric *fabric, const struct node *node, unsigned number);
/* The request has its subject, LID and port. Does nothing if the cost is 0. */
void extended_speeds_queue(struct fabric *fabric, struct mad_request request);
/* `data` is the attribute. The caller has set the width in `counts`. */
void decode_extended_speeds(const uint8_t *data, bool has_rs_fec, struct ber_counts *counts);
