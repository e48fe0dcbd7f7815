/*
 * The JSON trace format that Perfetto opens: a process for each host, a counter track for each rate and ratio, and
 * an instant for each event and finding. Times are microseconds since the epoch. Errors stay in the stream.
 */
#pragma once

#include "base/map.h"
#include "export/selection.h"

#include <stdio.h>

/* Zeroed means that nothing has been written. */
struct trace {
    LIST(struct traced_host { uint64_t newest_ns[TABLE_COUNT]; }) hosts;
    struct map by_name;
};

void trace_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection, struct trace *trace);
/* What follows the last snapshot. */
#define TRACE_ENDING "\n]}\n"
void trace_free(struct trace *trace);
