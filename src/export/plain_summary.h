/* Writes about one screenful of text on a host, for a pipe or a ticket. */
#pragma once

#include "export/table_selection.h"

#include <stdio.h>

/* The selection holds the default tables. The caller checks the FILE for errors. */
void plain_summary_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
