/* The worst ports of a heatmap, in order. */
#pragma once

#include "ui/widgets/switch_port_heatmap.h"

/* A box with a line for each port. If it is wide, each line ends in the port's history. */
void port_ranking_draw(const struct ui *ui, const struct port_heatmap *map, struct rect area);
