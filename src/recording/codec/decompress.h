#pragma once

#include <stddef.h>

/* As ZSTD_decompress, which takes longer to set up its context than to decode a host's sample. */
size_t decompress(void *out, size_t size, const void *frame, size_t frame_bytes);
