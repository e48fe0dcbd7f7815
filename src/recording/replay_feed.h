/* The feed through which the dashboard replays a file. It is never closed. */
#pragma once

#include "base/user_file.h"
#include "feed/cluster.h"
#include "feed/feed.h"

struct replay_feed {
    struct feed feed;
    struct timeline *timeline;
    struct cluster *cluster; /* NULL unless the file holds several hosts, or a job */
    bool is_job;
    const char *title;
};

/*
 * Plays from `from`, which is NULL or a time that time_parse_within accepts. With `follow`, it shows new samples as
 * they come, and starts at the end by default. JSON and pipes are read to the end first. Returns NULL, with one line in
 * `error`, on failure.
 */
struct replay_feed *replay_feed_open(const char *path, const char *from, bool follow, char error[ERROR_SIZE]);
