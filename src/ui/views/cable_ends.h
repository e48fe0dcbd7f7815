/* What the views of the fabric share: the ends of a cable, their recent past, and their details. */
#pragma once

#include "ui/ui.h"

/* One direction of a cable. Either end may be NULL. */
struct direction {
    const char *label;
    const struct fabric_port_row *sender, *receiver;
};

/* The end that counts a metric for this direction: errors are counted where they arrive. */
static inline const struct fabric_port_row *direction_end(struct direction direction, enum metric metric)
{
    return metric == METRIC_ERRORS ? direction.receiver : direction.sender;
}

struct heat direction_heat(const struct ui *ui, struct direction direction, enum metric metric);
/* One line: what is sent that way, and what waits, is dropped or is damaged. */
void direction_draw(const struct ui *ui, struct pen pen, struct direction direction);
/* A metric against time, filling the pen's room. */
void direction_draw_history(const struct ui *ui, struct pen pen, struct direction direction, enum metric metric);
/* The table that holds fabric ports now: the whole subnet's if it is being swept, else our switches'. */
enum table_id fabric_port_table(const struct ui *ui);
/* The row of a table that has the scope's GUID, and its port if the table has ports; NULL if there is none. */
const void *row_about(const struct ui *ui, enum table_id table, const struct scope *scope);
/* Asks for the page's node and port to be read in full. */
void demand_details(struct ui *ui, const struct page *page, struct demand *demand);
/* Says why a node or link has no rows. */
void notice_not_swept(const struct ui *ui, struct rect area);
/* "leaf-04/17 → gpu-017 mlx5_0/1" */
void cable_draw(struct pen *pen, const struct fabric_port_row *port);
