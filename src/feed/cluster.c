#include "feed/cluster.h"

#include "base/text.h"

size_t cluster_count(const struct cluster *cluster)
{
    return cluster->count(cluster->owner);
}

void cluster_host(struct cluster *cluster, size_t index, struct cluster_host *host, struct snapshot *snapshot)
{
    cluster->host(cluster->owner, index, host, snapshot);
}

void cluster_choose(struct cluster *cluster, size_t index)
{
    cluster->choose(cluster->owner, MIN(index, cluster_count(cluster) - 1));
}

struct source_row *cluster_set_connection(struct snapshot *snapshot, enum host_status status, const char *reason)
{
    struct section *sources = section_create(TABLE_SOURCES, 1);
    struct source_row *source = section_add(sources);

    *source = (struct source_row){ .head.stale_ns = NEVER,
                                   .name = name_of(CONNECTION_SOURCE),
                                   .tables = (TABLE_BIT(TABLE_COUNT) - 1) & ~tables_flagged(TABLE_INTERNAL),
                                   .status = status == HOST_DOWN ? SOURCE_UNAVAILABLE : SOURCE_STALE };
    FORMAT(source->reason, "%s", reason);
    section_replace(&snapshot->sections[TABLE_SOURCES], sources);
    return source;
}

void cluster_describe(const struct snapshot *snapshot, struct cluster_host *host)
{
    const struct source_row *source = source_named(snapshot, CONNECTION_SOURCE);

    *host = (struct cluster_host){ .name = snapshot->host, .status = HOST_OK };
    if (!source)
        return;
    host->status = source->status == SOURCE_UNAVAILABLE ? HOST_DOWN : HOST_STALE;
    FORMAT(host->reason, "%s", source->reason);
}

const char *cluster_failure(const struct snapshot *snapshot)
{
    const struct source_row *source = source_named(snapshot, CONNECTION_SOURCE);
    return source && source->status == SOURCE_UNAVAILABLE ? source->reason : NULL;
}
