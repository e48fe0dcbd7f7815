/* The Overview's pane of findings, for screens with room to spare. */
#pragma once

#include "ui/ui.h"

enum { PROBLEMS_PANE_LEAST_HEIGHT = 6 };

void problems_pane_draw(struct ui *ui, struct rect area);
