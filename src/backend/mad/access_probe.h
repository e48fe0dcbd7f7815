/* Finds out which MADs a port may send, in the order that provokes the fewest security traps. */
#pragma once

#include "backend/mad/local_ports.h"

/*
 * Updates these ports' entries in the access cache. That usually sends nothing, but can take seconds; the ports are
 * probed in parallel. Without `may_wait`, the first probe and the periodic ones are left to another thread.
 */
void access_probe_ports(const struct local_port *ports, size_t count, bool may_wait);
