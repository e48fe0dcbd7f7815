/* The Overview's table: one line for each adapter. */
#pragma once

#include "ui/ui.h"

/* `list` is of devices. With `wait_history`, each line shows its wait against time, since no other pane does. */
void adapter_table_draw(struct ui *ui, struct list *list, struct rect area, bool wait_history);
