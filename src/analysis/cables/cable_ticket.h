/* One cable as plain text for a repair ticket: what is wrong, what to do, and both ends side by side. */
#pragma once

#include "analysis/cables/cable_readings.h"

#include <stdio.h>

/* The problems that it lists are the snapshot's findings about the cable. */
void cable_ticket_write(FILE *out, const struct snapshot *snapshot, const struct cable_readings *cable);
