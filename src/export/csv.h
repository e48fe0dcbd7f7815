/* Writes one table as RFC 4180 CSV, with the time and host on each line. The caller checks the FILE for errors. */
#pragma once

#include "export/table_selection.h"

#include <stdio.h>

/* The selection must have exactly one table. */
void csv_write_header(FILE *out, const struct selection *selection);
void csv_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
