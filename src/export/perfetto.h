/*
 * Writes the JSON trace format that Perfetto opens: a process for each host, a counter track for each rate and ratio,
 * and an instant for each event and finding. Times are microseconds since the epoch.
 */
#pragma once

#include "base/hash_map.h"
#include "export/table_selection.h"

#include <stdio.h>

/* Zeroed means that nothing has been written. */
struct perfetto_trace {
    struct map hosts;    /* each one's number, by name */
    struct map instants; /* the set of those written */
};

void perfetto_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection,
                    struct perfetto_trace *trace);
/* Write this after the last snapshot. */
#define PERFETTO_ENDING "\n]}\n"
void perfetto_free(struct perfetto_trace *trace);
