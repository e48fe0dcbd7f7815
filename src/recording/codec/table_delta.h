/* One table's rows as changes from the rows before. docs/internals/recording-format.md describes the format. */
#pragma once

#include "model/table.h"
#include "recording/codec/bit_packing.h"

/* With no `old` section, the result stands alone. */
void table_delta_encode(struct packer *out, const struct section *section, const struct section *old);
/* NULL if the input is malformed, or the rows would take more than `*room_bytes`, from which they are deducted. */
struct section *table_delta_decode(struct unpacker *in, enum table_id table, const struct section *old,
                                   size_t *room_bytes);
