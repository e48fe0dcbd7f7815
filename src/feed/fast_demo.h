/* A stretch of the demo, simulated as fast as it can be rather than in real time. */
#pragma once

#include "base/user_file.h"
#include "feed/sample_stream.h"

/*
 * Gives what a recorder would have seen each second between those wall times. The
 * simulation starts anew each midnight UTC, so a time of day always shows the same. Returns NULL, with the reason in
 * `error`, if `spec` is wrong.
 */
struct sample_stream *fast_demo_open(const char *spec, bool fabric, uint64_t from_ns, uint64_t until_ns,
                                     char error[ERROR_SIZE]);
void fast_demo_close(struct sample_stream *stream);
