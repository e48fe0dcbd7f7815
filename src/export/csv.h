/* One table as RFC 4180 text. Each line starts with its snapshot's time and host. Errors stay in the stream. */
#pragma once

#include "export/table_selection.h"

#include <stdio.h>

/* The selection has exactly one table. */
void csv_write_header(FILE *out, const struct selection *selection);
void csv_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
