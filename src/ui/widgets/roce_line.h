/* The line that follows a RoCE port's traffic from its DSCP to a verdict. */
#pragma once

#include "model/roce_rows.h"
#include "ui/ui.h"

/* One line for each interface of each port, in a box. The height is 0 if no port has a verdict. */
int roce_pane_height(const struct ui *ui);
void roce_pane_draw(const struct ui *ui, struct rect area);

/* The lines of one port, with the switch ports that it is cabled to. They are taken off the top of the area. */
int roce_port_height(const struct ui *ui, const struct port_row *port, int width);
void roce_port_draw(const struct ui *ui, struct rect *area, const struct port_row *port);
