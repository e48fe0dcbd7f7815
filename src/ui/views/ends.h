/* What the views of the fabric share: the ends of a cable, their recent past, and their details. */
#pragma once

#include "ui/ui.h"

/* One line for an end: its name, and what it sends, waits, drops and miscounts. `end` may be NULL. */
void end_draw(const struct ui *ui, struct pen pen, const char *label, const struct fabric_port_row *end);
/* A metric against time, filling the pen's room. */
void end_draw_history(const struct ui *ui, struct pen pen, const char *name, const struct fabric_port_row *end,
                      enum metric metric);
/* The table that holds fabric ports now: the whole subnet's if it is being swept, else our switches'. */
enum table_id fabric_port_table(const struct ui *ui);
/* The row of a table that has the scope's GUID, and its port if the table has ports; NULL if there is none. */
const void *row_about(const struct ui *ui, enum table_id table, const struct scope *scope);
/* Asks for the place's node and port to be read in full. */
void demand_details(struct ui *ui, const struct place *place, struct demand *demand);
/* Says why a node or link has no rows. */
void notice_not_swept(const struct ui *ui, struct rect area);
/* "leaf-04/17 → gpu-017 mlx5_0/1" */
void cable_draw(struct pen *pen, const struct fabric_port_row *port);
