/* Reads the temperature, fans and power supplies of switches from their registers. */
#pragma once

#include "backend/fabric/slow_reads.h"

extern const struct slow_read switch_vitals_rolling;

/* Adds the node's row, if it is a switch whose vitals were read at or after `since_ns`. */
void switch_vitals_add_row(const struct fabric *fabric, const struct node *node, struct section *rows,
                           uint64_t since_ns, uint64_t period_ns);
