/* /metrics over HTTP. It is answered from what the feed already holds, so a scrape queries no device. */
#pragma once

#include "export/selection.h"
#include "feed/feed.h"

/*
 * Listens on ADDRESS:PORT, [ADDRESS]:PORT or PORT, which is loopback's. Returns the socket and writes where it
 * listens to `text`; or returns -1 and writes why.
 */
int endpoint_listen(const char *address, char text[ERROR_SIZE]);
/* Serves on a thread of its own, for good. The feed and the selection must outlive it. False, and why, on failure. */
bool endpoint_start(int socket_fd, struct feed *feed, const struct selection *selection, char error[ERROR_SIZE]);
