/* The top line: the host, its traffic, and whatever needs attention. */
#pragma once

#include "ui/ui.h"

void header_draw(const struct ui *ui, struct pen pen, const struct headline *headline);
