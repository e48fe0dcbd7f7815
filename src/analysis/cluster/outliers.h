/* Picks out the rates that stand out among those of like hosts or rails. It only marks them, and raises no finding. */
#pragma once

#include "base/base.h"

/* It reorders the rates, and leaves out those that are NAN. Returns NAN if too few remain to compare. */
double median_of_rates(double *rates, size_t count);

static inline bool rate_is_outlier(double tx_bps, double median_bps)
{
    return median_bps > 1e9 && tx_bps < median_bps / 2;
}
