/* Episodes as lines along the time axis. */
#pragma once

#include "ui/ui.h"

/* The episodes that overlap an axis of that width, which ends at the present. */
int episode_lines_needed(const struct ui *ui, int width);
/* One line each, worst first, with its subject as the label. Those left over share a line. */
void episode_lines_draw(const struct ui *ui, struct rect area);
