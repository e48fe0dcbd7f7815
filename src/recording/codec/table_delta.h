/* Encodes and decodes one table's rows as changes from the previous sample. */
#pragma once

#include "model/table.h"
#include "recording/codec/bit_packing.h"

/* If `old` is NULL, the result can be decoded on its own. */
void table_delta_encode(struct packer *out, const struct section *section, const struct section *old);
/*
 * Deducts the rows' size from `*room_bytes`. Returns NULL if they do not fit, or if the input is malformed. With
 * `may_reuse`, the result may be another reference to `old` with its rows changed, if the caller has the only one.
 */
struct section *table_delta_decode(struct unpacker *in, enum table_id table, const struct section *old, bool may_reuse,
                                   size_t *room_bytes);
