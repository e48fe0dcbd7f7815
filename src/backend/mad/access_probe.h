/* Finds out what a port may ask, in the order that provokes the fewest refusals. */
#pragma once

#include "backend/mad/local_ports.h"

/*
 * Brings the permits of these ports up to date. That is usually free, but can take seconds, and ports are asked side by
 * side. Without `may_wait`, the first inquiry and the routine ones are left to another thread.
 */
void access_probe_ports(const struct local_port *ports, size_t count, bool may_wait);
