/* Both ends of a cable, and their recent past. */
#pragma once

#include "ui/ui.h"

/* One line for an end: its name, and what it sends, waits, drops and miscounts. `end` may be NULL. */
void end_draw(const struct ui *ui, struct pen pen, const char *label, const struct fabric_port_row *end);
/* A metric against time, filling the pen's room. */
void end_draw_history(const struct ui *ui, struct pen pen, const char *name, const struct fabric_port_row *end,
                      enum metric metric);
/* The table that holds fabric ports now: the whole subnet's if it is being swept, else our switches'. */
enum table_id fabric_port_table(const struct ui *ui);
