/* Writes Prometheus's text format. An unknown, stale or saturated value has no sample. */
#pragma once

#include "export/table_selection.h"

#include <stdio.h>

/* The default tables. QPs, processes and events are left out, since each one would be a new series. */
table_set prometheus_usual_tables(void);
void prometheus_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
/* The same without rdmatop_build_info, to add other tables to a page. */
void prometheus_write_tables(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
