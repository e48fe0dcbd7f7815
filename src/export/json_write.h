#pragma once

#include "export/table_selection.h"

#include <stdio.h>

enum { JSON_SCHEMA = 1 };

/* One document on one line. Errors stay in the stream. */
void json_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
