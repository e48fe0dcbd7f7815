/* The plain text of `rdmatop job`: the suspect, the hosts that stand out, who talks to whom, and the routes. */
#pragma once

#include "model/snapshot.h"

#include <stdio.h>

/* The snapshots are one round of the job's hosts. */
void job_summary_write(FILE *out, const struct snapshot *snapshots, size_t count, bool rates_in_bytes);
