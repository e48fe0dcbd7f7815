/* Tells the two kinds of --expect file apart. */
#pragma once

#include "analysis/plan/cabling_plan.h"

/*
 * Reads a cabling plan, which lasts until the next call, and exits if it has a mistake. Returns NULL, with nothing
 * consumed even from a pipe, if the file is for the reader of snapshots.
 */
const struct cabling_plan *read_plan_unless_snapshot(const char *path, const struct name_map *node_names);
