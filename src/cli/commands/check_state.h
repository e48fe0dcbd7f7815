/* The file in which check remembers links between runs: their counters, and the last hour of their troubles. */
#pragma once

#include "analysis/analysis.h"
#include "backend/settings.h"
#include "export/output_file.h"

/*
 * A missing or empty file is a first run. False, and why, for any other that is not this host's state. Devices that the
 * settings leave out are not judged, and are saved again as they were. Call this before the analysis first runs.
 */
bool state_load(const char *path, const char *host, const struct settings *settings, struct analysis *analysis,
                char error[ERROR_SIZE]);
/* Returns 0 or a negative errno. */
int state_save(struct output *output, const struct snapshot *last, const struct settings *settings,
               struct analysis *analysis);
