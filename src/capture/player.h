/* Decodes a capture: an I/O backend that answers from the file, with this version's sources on top of it. */
#pragma once

#include "backend/demand.h"
#include "backend/io/io.h"
#include "capture/capture_reader.h"

struct player;

/* Takes over the capture. Of the viewer's settings it uses only the names for nodes, which must outlive it. */
struct player *player_open(struct capture *capture, const struct name_map *node_names);
struct io *player_io(struct player *player);
/* NULL for any other I/O backend. */
struct player *player_of(struct io *io);
/*
 * Decodes the next sample, which has no findings. It has every table that was captured, but the fabric's only if the
 * demand has one of them. After the last sample it gives that one again, and returns false.
 */
bool player_next(struct player *player, const struct demand *demand, struct snapshot *snapshot);
void player_close(struct player *player);
