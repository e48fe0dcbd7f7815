/* Writes a snapshot as JSON. */
#pragma once

#include "export/table_selection.h"

#include <stdio.h>

enum { JSON_SCHEMA = 1 };

/* Writes one document on one line. The caller checks the FILE for errors. */
void json_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
