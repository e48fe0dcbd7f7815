/* The feed of this host, or of the simulator, as it is now. */
#pragma once

#include "backend/io/io.h"
#include "feed/feed.h"

/* Both arguments must outlive it. It is never closed: quitting must not wait for a stuck thread. */
struct feed *live_feed_open(struct io *io, const struct settings *settings);
