/* The answers of verbs and of NVML, which are structs, as JSON that other versions of rdmatop can read. */
#pragma once

#include "backend/io/io.h"

void verbs_limits_encode(struct byte_buffer *out, const struct verbs_limits *limits);
void gpu_reading_encode(struct byte_buffer *out, const struct gpu_reading *reading);

/* False if the text is not such an answer. A number that it lacks is unknown. */
bool verbs_limits_decode(struct verbs_limits *limits, const uint8_t *text, size_t length);
/* `read_ns` is the time of the answer. */
bool gpu_reading_decode(struct gpu_reading *reading, const uint8_t *text, size_t length, uint64_t read_ns);
