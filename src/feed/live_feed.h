/* The feed of this host, or of the simulator, as it is now. */
#pragma once

#include "backend/io/io.h"
#include "feed/feed.h"

/* Both arguments must outlive it. It is never closed: quitting must not wait for a stuck thread. */
struct feed *live_feed_open(struct io *io, const struct settings *settings);
/* Its analysis, for a caller that restores or saves what that remembers while no other thread uses the feed. */
struct analysis *live_feed_analysis(struct feed *feed);
