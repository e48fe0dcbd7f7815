/* This host, or the simulator, as it is now: what the collector reads, with the findings of analysis added. */
#pragma once

#include "backend/io/io.h"
#include "backend/settings.h"
#include "feed/feed.h"
#include "feed/sample_stream.h"

struct live_host;
struct thresholds;

/* The arguments must outlive it. It is never closed, since quitting must not wait for a stuck thread. */
struct live_host *live_host_open(struct io *io, const struct settings *settings, const struct thresholds *thresholds);
struct feed *live_host_feed(struct live_host *live);
/* Its samples are those of collector_next, or of player_next for a capture, which has no feed. */
struct sample_stream *live_host_stream(struct live_host *live);
/* A sample at each tick of whatever the feed is asked for. This stream ignores its own demand. */
struct sample_stream *live_host_watched_stream(struct live_host *live);
void live_host_set_interval(struct live_host *live, uint64_t interval_ns);
/* For a caller that restores or saves the analysis's history, while no other thread uses the host. */
struct analysis *live_host_analysis(struct live_host *live);
