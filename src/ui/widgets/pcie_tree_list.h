/* The PCIe tree, with a line for each link: its speed, its errors, and the ACS of the port above it. */
#pragma once

#include "ui/ui.h"

void pcie_tree_list_draw(struct ui *ui, struct list *list, struct box *box);
