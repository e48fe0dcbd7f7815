/* zstd decompression that reuses its context. */
#pragma once

#include <stddef.h>

/* Like ZSTD_decompress, which spends longer creating a context than decoding a host's sample. */
size_t decompress(void *out, size_t size, const void *frame, size_t frame_bytes);
