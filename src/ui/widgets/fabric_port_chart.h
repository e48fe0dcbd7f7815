/* One metric of a fabric port against time. */
#pragma once

#include "ui/time_axis.h"

/* An axis that the port's history fills from end to end. */
struct time_axis fabric_history_axis(const struct history *history, const struct fabric_port_row *port, int width);
/* A strip of heat in an area of one line, and columns in a taller one. Accepts no port. Returns the marks drawn. */
heat_marks fabric_history_draw(const struct history *history, struct rect area, struct time_axis axis,
                               const struct fabric_port_row *port, enum metric metric);
/* The scale that a port's chart of that metric is on. Accepts NULL. */
enum heat_kind fabric_history_scale(const struct snapshot *snapshot, const struct fabric_port_row *port,
                                    enum metric metric);
