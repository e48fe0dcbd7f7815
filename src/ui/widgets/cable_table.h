/* A cable's counters and settings, with its two ends as two columns. */
#pragma once

#include "model/fabric_rows.h"
#include "model/phy_rows.h"
#include "ui/pen.h"

struct ui;

enum cable_side { NEAR_END, FAR_END, CABLE_ENDS };

/* The far end is NULL if it has not been read. */
struct cable {
    const struct fabric_port_row *ends[CABLE_ENDS];
    const struct phy_row *phy[CABLE_ENDS]; /* the table looks these up itself */
};

enum { CABLE_TABLE_LEAST_WIDTH = 33, CABLE_END_NAME_SIZE = 200 };

/* The lines that all of its rows take. In a wide area they flow into several blocks, side by side. */
int cable_table_height(const struct ui *ui, struct cable cable, int width);
/* Draws as many rows as fit, the most important first. */
void cable_table_draw(const struct ui *ui, struct rect area, struct cable cable);
/* "leaf-08/8" for a switch port, and "gpu-104 mlx5_1" for an adapter with one port. */
const char *cable_end_name(char out[CABLE_END_NAME_SIZE], struct cable cable, enum cable_side side);
/* "leaf-04/17 → gpu-017 mlx5_0/1" */
void cable_draw_name(struct pen *pen, const struct fabric_port_row *port);
