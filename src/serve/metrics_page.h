/*
 * The text of /metrics, which on a large fabric has hundreds of megabytes. It is written and compressed once for all
 * the scrapers of a poll. Only one thread may use these.
 */
#pragma once

#include "export/table_selection.h"

#include <sys/types.h>

struct metrics_pages;
struct metrics_download;

struct metrics_pages *metrics_pages_create(const struct selection *selection, uint64_t interval_ns);

/* Starts one scraper's download of the page for the latest snapshot. */
struct metrics_download *metrics_download_open(struct metrics_pages *pages, const struct snapshot *latest, bool gzip);
/* The size before compression. */
size_t metrics_download_size(const struct metrics_download *download);
/* Reads from `position` on. Returns 0 at the end, and -1 if the client was so slow that its page has been dropped. */
ssize_t metrics_download_read(struct metrics_download *download, size_t position, char *out, size_t room);
void metrics_download_close(struct metrics_download *download);
