/* Who is using the network, busiest first. */
#pragma once

#include "ui/job_ranking.h"
#include "ui/ui.h"

enum { JOBS_PANE_LEAST_HEIGHT = 5 };

/* The height at which it lists every job and process. It stops counting beyond `most`. */
int jobs_pane_height(const struct ui *ui, const struct job_ranking *ranking, const char *device, int most);
/* `ranking` is up to date for `device`, which is NULL for all. Processes are listed too if all of them fit. */
void jobs_pane_draw(struct ui *ui, struct rect area, const struct job_ranking *ranking, const char *device);
