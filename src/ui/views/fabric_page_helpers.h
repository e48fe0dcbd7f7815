/* What the pages about switches, cables and routes share. */
#pragma once

#include "ui/ui.h"
#include "ui/widgets/cable_table.h"

/* The table that holds fabric ports now: the whole subnet's if it is being swept, else our switches'. */
enum table_id fabric_port_table(const struct ui *ui);
/* The cable at a port of that table. */
struct cable cable_at(const struct ui *ui, const struct fabric_port_row *port);
/* Asks for the page's node and port to be read in full. */
void demand_details(struct ui *ui, const struct page *page, struct demand *demand);
/* Says why a node or cable has no rows. */
void notice_not_swept(const struct ui *ui, struct rect area);
