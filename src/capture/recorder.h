/* Makes a capture: an I/O backend that passes each call on, and notes what may be kept of its answer. */
#pragma once

#include "capture/capture_writer.h"
#include "capture/rounds.h"

struct recorder;

/* `machine` is what is captured. Of the settings, only those that a capture stores are used. */
struct recorder *recorder_open(struct io *machine, const struct settings *settings, unsigned samples);
/* Reads the next sample, an interval after the last. Returns false once the file would be too large to read. */
bool recorder_next(struct recorder *recorder, struct snapshot *snapshot);
/* Stores that sample, to which the caller may have added findings. Returns false as recorder_next does. */
bool recorder_add_snapshot(struct recorder *recorder, const struct snapshot *snapshot);
/* Returns the file's bytes, for the caller to free. It waits for no thread that is stuck in a driver. */
struct byte_buffer recorder_finish(struct recorder *recorder);
/* After recorder_finish. It waits for any read under way. */
void recorder_close(struct recorder *recorder);
