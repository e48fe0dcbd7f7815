/* Builds a capture in memory, compressed. One thread at a time may use it. */
#pragma once

#include "base/byte_buffer.h"
#include "capture/capture_format.h"
#include "model/snapshot.h"

struct capture_writer;

struct capture_writer *capture_writer_create(const struct capture_header *header);
void capture_write_poll(struct capture_writer *writer, unsigned round, const char *source, uint64_t at_ns);
void capture_write_answer(struct capture_writer *writer, const char *request, const struct io_answer *answer);
/* What this version made of the answers so far, as rdmatop --json writes it. */
void capture_write_snapshot(struct capture_writer *writer, const struct snapshot *snapshot);
/* Whether it has grown past what a reader accepts. */
bool capture_writer_is_full(const struct capture_writer *writer);
/* Frees the writer, and returns the file's bytes for the caller to free. */
struct byte_buffer capture_writer_finish(struct capture_writer *writer);
