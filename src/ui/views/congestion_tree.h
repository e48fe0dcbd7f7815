/* The ports that wait behind a root of congestion, as a tree. */
#pragma once

#include "ui/ui.h"

/* The lines of the tree, with the root's. */
int congestion_tree_lines(const struct ui *ui, const struct subject *root);
/* Fills the box from line `*top` on, which it keeps in range. */
void congestion_tree_draw(const struct ui *ui, struct box *box, const struct subject *root, int *top);
