/* The hosts of one job: another hosts feed, narrowed to that job, and with the fabric's rows that concern it. */
#pragma once

#include "analysis/job/job_part.h"
#include "feed/live_host.h"
#include "remote/hosts_feed.h"

struct job_feed_plan {
    struct watched_job job;
    struct hosts_feed *hosts;
    bool fabric;
    struct live_host *sweeper; /* with `fabric`: this host, or NULL if `hosts` is this host alone */
    uint64_t unwritten_rounds; /* that the stream reads first, so that the rules have a history */
};

/* The fabric's rows are in the first host's snapshot, and in the feed's latest. It is never closed. */
struct hosts_feed *job_feed_open(const struct job_feed_plan *plan);
/* Whether any host that the stream gave had a process of the job. */
bool job_feed_has_seen_job(const struct hosts_feed *feed);
