/* A device as a card, and what the views of local ports share. */
#pragma once

#include "ui/widgets/meters.h"

enum { CARD_HEIGHT = 7, CARD_LEAST_WIDTH = 66 };

/* `chosen` is the kind of resource whose bar has the cursor, or NO_BAR. */
void card_draw(struct ui *ui, struct rect area, const struct device_row *device, bool active, int chosen);
/* Whether every port is Ethernet, which has pauses instead of waits. */
bool only_pauses(const struct ui *ui);
const char *wait_title(const struct ui *ui);
/* Whether any port has a wait or a pause to show. */
bool any_port_waits(const struct ui *ui);
/* The columns that the longest label of a port needs. */
int port_label_width(const struct ui *ui);
