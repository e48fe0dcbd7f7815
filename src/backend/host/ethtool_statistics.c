#include "backend/host/ethtool_statistics.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_STATISTICS = 1 << 17, SPARE_STATISTICS = 16384 };

static uint32_t count_statistics(struct io *io, const char *netdev)
{
    struct ethtool_sset_info *sets = allocate(1, sizeof(*sets) + sizeof(*sets->data));

    sets->cmd = ETHTOOL_GSSET_INFO;
    sets->sset_mask = 1 << ETH_SS_STATS;
    uint32_t count = io->ethtool_query(io, netdev, sets) || !sets->sset_mask ? 0 : sets->data[0];
    free(sets);
    return count <= MAX_STATISTICS ? count : 0;
}

struct ethtool_statistics ethtool_statistics_read(struct io *io, const char *netdev)
{
    uint32_t count = count_statistics(io, netdev);
    /* The kernel ignores the length that we pass, and the count may grow meanwhile, so leave ample room. */
    size_t room = count ? 2 * (size_t)count + SPARE_STATISTICS : 0;
    struct ethtool_gstrings *names = reallocate(NULL, 1, sizeof(*names) + room * ETH_GSTRING_LEN);
    struct ethtool_stats *values = reallocate(NULL, 1, sizeof(*values) + room * sizeof(*values->data));

    *names = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS, .len = count };
    *values = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS, .n_stats = count };
    bool good = count && !io->ethtool_query(io, netdev, names) && !io->ethtool_query(io, netdev, values) &&
                names->len == count && values->n_stats == count;
    return (struct ethtool_statistics){ .names = names, .values = values, .count = good ? count : 0 };
}

bool ethtool_statistic(const struct ethtool_statistics *statistics, const char *names, uint64_t *value)
{
    char name[ETH_GSTRING_LEN + 1] = "";

    for (size_t position = 0; position < statistics->count; position++) {
        memcpy(name, statistics->names->data + position * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
        if (words_have(names, name)) {
            *value = statistics->values->data[position];
            return true;
        }
    }
    return false;
}

void ethtool_statistics_free(struct ethtool_statistics *statistics)
{
    free(statistics->names);
    free(statistics->values);
}
