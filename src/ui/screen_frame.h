/* What surrounds every view: the header, tabs and breadcrumbs above; the status line and keys below. */
#pragma once

#include "ui/ui.h"

bool frame_fits(void);
/* Lays out the whole screen, without sending it. */
void frame_compose(struct ui *ui);
void frame_draw(struct ui *ui);
