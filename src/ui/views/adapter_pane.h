/* The Overview's pane about the chosen adapter. */
#pragma once

#include "ui/ui.h"

/* QPs, CQs, MRs, PDs and SRQs have limits, and so bars. The pane always has room for those and for the link. */
enum { USAGE_BARS = RESOURCE_CM_ID, ADAPTER_PANE_LEAST_HEIGHT = USAGE_BARS + 3 };

/* The height at which it shows all that it knows. */
int adapter_pane_height(const struct ui *ui, const struct device_row *device);
/* `chosen` is the kind of resource whose bar has the cursor, or NO_BAR. */
void adapter_pane_draw(const struct ui *ui, struct rect area, const struct device_row *device, int chosen);
