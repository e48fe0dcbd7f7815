/* A box about one cable: its name, its worst finding, its two ends and their history. */
#pragma once

#include "ui/widgets/box.h"
#include "ui/widgets/cable_table.h"

/* A box with the cable's name and speed along its top. */
struct box cable_box_draw(const struct ui *ui, struct rect area, struct cable cable);
/* The worst finding about the cable, if there is one. Takes the lines that it uses off the area. */
void cable_finding_draw(const struct ui *ui, struct rect *area, struct cable cable, bool with_advice);
/* The box, with as much in it as fits. The history is that of the chosen metric. */
void cable_pane_draw(const struct ui *ui, struct rect area, struct cable cable);
