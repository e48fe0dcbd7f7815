#pragma once

#include "export/table_selection.h"

#include <stdio.h>

/* Aligned tables for people to read. Errors stay in the stream. */
void plain_text_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
