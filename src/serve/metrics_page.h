/*
 * The text of /metrics, which on a large fabric has hundreds of megabytes. It is written and compressed once for all
 * the scrapers of a poll. Only one thread may use these.
 */
#pragma once

#include "export/table_selection.h"

#include <sys/types.h>

struct pages;
struct download;

struct pages *pages_create(const struct selection *selection, uint64_t interval_ns);

/* One scraper's reading of the page for the latest snapshot. */
struct download *download_open(struct pages *pages, const struct snapshot *latest, bool gzip);
/* Without gzip. */
size_t download_size(const struct download *download);
/* The bytes from `position` on; 0 at the end. -1 if it is so slow that its page had to make room for newer ones. */
ssize_t download_read(struct download *download, size_t position, char *out, size_t room);
void download_close(struct download *download);
