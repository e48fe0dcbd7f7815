/* Prometheus's text format. What is unknown, stale or saturated has no sample. Errors stay in the stream. */
#pragma once

#include "export/table_selection.h"

#include <stdio.h>

/* Unless others are named. Each QP, process and event would be a new series. */
table_set prometheus_usual_tables(void);
void prometheus_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
/* The same without rdmatop_build_info, to add other tables to a page. */
void prometheus_write_tables(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
