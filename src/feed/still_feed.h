/* A feed of one snapshot that never changes, whatever is demanded. */
#pragma once

#include "feed/feed.h"

/* It shares the snapshot's sections, and is never closed. */
struct feed *still_feed_open(const struct snapshot *snapshot);
