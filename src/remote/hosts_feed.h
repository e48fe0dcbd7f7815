/* The feed and the sample stream of --hosts. Each host sends a recording through a remote shell. */
#pragma once

#include "feed/cluster.h"
#include "feed/feed.h"
#include "feed/sample_stream.h"
#include "recording/codec/round_of_hosts.h"

enum { CLUSTER_MAX_HOSTS = ROUND_MAX_HOSTS };

struct thresholds;

/* Everything that it points to must outlive the feed. */
struct hosts_plan {
    const char *const *names; /* at least one, and each safe for a remote shell */
    size_t count;
    const char *shell;
    const char *command;                 /* runs `rdmatop record -`; an export adds its --tables */
    const char *input;                   /* what each host gets on standard input, or NULL */
    const struct thresholds *thresholds; /* for the findings that compare hosts */
    uint64_t interval_ns, timeout_ns;
    uint64_t rounds;     /* how many rounds `next` will be asked for; 0 for no end */
    bool tells_of_typos; /* pass on a host's warning that an --exclude pattern matches nothing */
};

struct hosts_feed {
    struct feed feed;
    struct sample_stream stream;
    struct cluster *cluster;
};

/*
 * Connects at the first `demand` or `next`. `next` returns one snapshot of each host in turn, under its name in the
 * plan; see cluster_failure for those that cannot be reached. If the rounds have no end, a late host does not hold up
 * the others: its last snapshot is repeated as stale. Returns NULL with errno set on failure. It is never closed.
 */
struct hosts_feed *hosts_feed_open(const struct hosts_plan *plan);
