/* Matches devices between samples or runs. Names can be swapped at a reboot, and GUIDs can be zero. */
#pragma once

#include "analysis/graph/graph.h"

/*
 * For each of the `count` devices that were known, sets `matches` to its row among `devices`, or NULL. Only the name,
 * PCI address, GUID and role of a known device are used.
 */
void devices_match(const struct device_row *known, size_t count, const struct section *devices,
                   const struct device_row **matches);
/* Gives each device in this host's graph the name that it has now, so that its history follows the card. */
void graph_follow_devices(struct graph *host, const struct section *devices);
