/* The --state file, in which check keeps each port's counters and last hour of faults between runs. */
#pragma once

#include "analysis/analysis.h"
#include "backend/settings.h"
#include "export/output_file.h"

/*
 * A missing or empty file means a first run. Any other that is not this host's state fails with `error`. Devices that
 * the settings leave out are not checked, and are saved again unchanged. Call this before the analysis first runs.
 */
bool state_load(const char *path, const char *host, const struct settings *settings, struct analysis *analysis,
                char error[ERROR_SIZE]);
/* Returns 0 or a negative errno. `is_quiet` becomes the next run's `was_quiet`; see struct last_run. */
int state_save(struct output *output, const struct snapshot *last, const struct settings *settings,
               struct analysis *analysis, bool is_quiet);
