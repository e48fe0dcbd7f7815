/* Fetches all of an interface's named statistics, as `ethtool -S` does. */
#pragma once

#include "backend/io/io.h"

#include <linux/ethtool.h>

struct ethtool_statistics {
    struct ethtool_gstrings *names;
    struct ethtool_stats *values;
    uint32_t count; /* 0 if they could not be read */
};

/* Free the result even if it is empty. */
struct ethtool_statistics ethtool_statistics_read(struct io *io, const char *netdev);
/* Finds the first statistic that has one of these space-separated names. */
bool ethtool_statistic(const struct ethtool_statistics *statistics, const char *names, uint64_t *value);
void ethtool_statistics_free(struct ethtool_statistics *statistics);
