/* Keys. Dispatch, the footer and the help all read the same bindings. */
#pragma once

#include "ui/terminal.h"
#include "ui/ui.h"

/* These end with a NULL name. A view's own come before them. */
extern const struct binding general_bindings[], time_bindings[];

/* Calls `each` for the bindings in force, the view's first. */
void keys_each(const struct ui *ui, const struct view *view, void (*each)(const struct binding *binding, void *context),
               void *context);
/* Acts on every key that is waiting. */
void keys_take_all(struct ui *ui);
void keys_press(struct ui *ui, int key);

void prompt_take_key(struct ui *ui, int key);
void search_start(struct ui *ui, int key);
/* The second also offers the metrics of the physical layer. */
void keys_next_metric(struct ui *ui, int key);
void keys_next_of_all_metrics(struct ui *ui, int key);

#define OPEN_KEY { KEY_RETURN }, "Enter"
#define TICKET_KEY { 'y' }, "y", "Ticket", "Show both ends of the cable as text for a repair ticket"
