/* Filling a row from the JSON object that was written for it. */
#pragma once

#include "model/table.h"

#include <jansson.h>

/* Each is NULL, or a field of the row. */
struct row_faults {
    const struct field *wrong_kind;
    const struct field *unknown_word; /* perhaps from a later version; the value is then absent */
};

/* Appends the row. Unknown keys are ignored. */
struct row_faults json_restore_row(struct section *section, const json_t *object, const struct moment *at);
/* Moves every time on the rows' clock on by `later_ns`. */
void json_shift_clock(struct section *section, uint64_t later_ns);
