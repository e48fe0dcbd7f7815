/* Showing the local ports' traffic and wait as means over a window. */
#pragma once

#include "ui/port_history.h"

/* The slots that a window covers: fewer than asked for, if the history is shorter. */
int average_slots(const struct history *history, unsigned window_seconds);
/* Replaces the ports with an adjusted copy. */
void average_apply(const struct history *history, unsigned window_seconds, struct snapshot *snapshot);
