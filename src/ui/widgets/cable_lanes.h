/* The physical layer of a cable: each end's lanes, the trend of its BER, and its FEC histogram. */
#pragma once

#include "analysis/cables/cable_readings.h"
#include "ui/pen.h"

struct ui;

/* The height at which all of it shows. With less, the histograms shrink and then go. */
enum { CABLE_LANES_HEIGHT = 16 };

/* A column for each end that has been read. */
void cable_lanes_draw(const struct ui *ui, struct rect area, const struct cable_readings *cable);
/* "raw BER 2.0e-9, rx 1.2 dBm, 52 C", as much as fits. Returns false, and draws nothing, if none is known. */
bool cable_line_draw(const struct ui *ui, struct pen *pen, const struct phy_row *end);
