/* What the Overview and the SM view both say about a subnet manager. */
#pragma once

#include "ui/ui.h"

/* For a list: silent managers first, then masters. */
unsigned manager_rank(const void *row);
/* "master", "standby" or "SILENT, was master". */
void manager_draw_state(const struct ui *ui, struct pen *pen, const struct sm_row *sm);
/* Whether it answered, against time, filling the pen's room. */
void manager_draw_heartbeat(const struct ui *ui, struct pen *pen, const struct sm_row *sm);
/* A box with one line for each manager that fits. */
void managers_draw_brief(struct ui *ui, struct rect area);
