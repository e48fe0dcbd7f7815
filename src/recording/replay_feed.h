/* A file in the dashboard: a feed with a timeline. It is never closed. */
#pragma once

#include "base/user_file.h"
#include "feed/cluster.h"
#include "feed/feed.h"

struct replay_feed {
    struct feed feed;
    struct timeline *timeline;
    struct cluster *cluster; /* NULL unless the file holds several hosts */
    const char *title;
};

/*
 * Plays from `from`, which is NULL or as time_parse_within takes it. With `follow`, the end is a live edge, and
 * the default start. JSON and pipes are read whole first. Returns NULL, with one line in `error`, on failure.
 */
struct replay_feed *replay_feed_open(const char *path, const char *from, bool follow, char error[ERROR_SIZE]);
