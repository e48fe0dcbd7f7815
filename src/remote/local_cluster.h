/* This host alone, behind the same interfaces as --hosts, so that the rules for jobs compare its ranks. */
#pragma once

#include "feed/live_host.h"
#include "remote/hosts_feed.h"

/* It reads what `rdmatop job` has each host record. The arguments must outlive it, and it is never closed. */
struct hosts_feed *local_cluster_open(struct live_host *live, const char *host, const char *job,
                                      const struct thresholds *thresholds);
