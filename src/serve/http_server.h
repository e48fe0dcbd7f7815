/* /metrics and /health over HTTP. Both are answered from what the feed already holds, so a scrape queries no device. */
#pragma once

#include "base/user_file.h"
#include "export/table_selection.h"
#include "feed/feed.h"

struct http_server_plan {
    struct feed *feed;
    struct selection selection;
    table_set required; /* without these, the health path reports a failure */
    uint64_t interval_ns;
};

/* Serves on its own thread until the process exits. Returns false, with the reason in `error`, on failure. */
bool http_server_start(int socket_fd, const struct http_server_plan *plan, char error[ERROR_SIZE]);
