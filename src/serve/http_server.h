/* /metrics and /health over HTTP. Both are answered from what the feed already holds, so a scrape queries no device. */
#pragma once

#include "export/table_selection.h"
#include "feed/feed.h"

/*
 * Listens on ADDRESS:PORT, [ADDRESS]:PORT or PORT, which is loopback's. Returns the socket and writes where it
 * listens to `text`; or returns -1 and writes why.
 */
int endpoint_listen(const char *address, char text[ERROR_SIZE]);

struct endpoint_plan {
    struct feed *feed;
    struct selection selection;
    table_set required; /* without these, the health path reports a failure */
    uint64_t interval_ns;
};

/* Serves on a thread of its own, for good. The feed must outlive it. False, and why, on failure. */
bool endpoint_start(int socket_fd, const struct endpoint_plan *plan, char error[ERROR_SIZE]);
