#include "feed/still_feed.h"

struct still_feed {
    struct feed feed;
    struct snapshot snapshot;
};

static void ignore_demand(struct feed *feed, const struct demand *demand)
{
}

static void latest(struct feed *feed, struct snapshot *snapshot)
{
    snapshot_copy(snapshot, &((struct still_feed *)feed->owner)->snapshot);
}

/* poll ignores this descriptor. */
static int watch(struct feed *feed, table_set watched)
{
    return -1;
}

struct feed *still_feed_open(const struct snapshot *snapshot)
{
    struct still_feed *still = NEW(struct still_feed);

    still->feed = (struct feed){ .owner = still, .demand = ignore_demand, .latest = latest, .watch = watch };
    snapshot_copy(&still->snapshot, snapshot);
    return &still->feed;
}
