/* Filling a row from the JSON object that was written for it. */
#pragma once

#include "model/table.h"

#include <jansson.h>

/* Appends the row. Unknown keys are ignored. Returns NULL, or the field whose value is of the wrong kind. */
const struct field *json_restore_row(struct section *section, const json_t *object, const struct moment *at);
/* Moves every time on the rows' clock on by `later_ns`. */
void json_shift_clock(struct section *section, uint64_t later_ns);
