/* Wait against time, for local ports. */
#pragma once

#include "ui/widgets/traffic_graphs.h"

/* Whether every port is Ethernet, where a port waits because it is paused. */
bool only_pauses(const struct ui *ui);
const char *wait_title(const struct ui *ui);
/* Whether any port has a wait to show. */
bool any_port_waits(const struct ui *ui);
/* The kind of scale that suits the local ports' waits. */
enum heat_kind wait_scale(const struct ui *ui);
/* The columns that the longest label of a port needs. */
int port_label_width(const struct ui *ui);

/* One port's history, filling the pen's room. A cell that covers several samples shows the worst. Accepts NULL. */
heat_marks wait_history_draw(const struct ui *ui, struct pen *pen, const struct port_row *port);

/* The ports that the heatmap of a device shows, or for NULL that of the host; 0 if no port has a wait. */
int wait_pane_ports(const struct ui *ui, const char *device);
/* Those ports in a box. Spare lines show episodes if the pane is of the whole host. */
void wait_pane_draw(const struct ui *ui, struct rect area, const char *device);
