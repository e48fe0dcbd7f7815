/*
 * The first sample of `check --state` has no reading before it, so traffic gets its average rate since the last run.
 * Errors get none: a rate would say that they are rising now. These do nothing for any other command.
 */
#pragma once

#include "backend/host/ethernet.h"

/* Counters from the kernel and from MADs differ in width, and so are never compared. */
enum counter_origin { FROM_KERNEL, FROM_MAD };

void average_rates_of_traffic(const struct device_task *task, struct port_row *row, enum counter_origin origin);
void average_rates_of_pauses(const struct device_task *task, struct ethernet *ethernet);
