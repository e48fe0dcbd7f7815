#include "feed/sampler.h"

#include "analysis/analysis.h"
#include "base/time_parse.h"
#include "model/object_rows.h"

#include <poll.h>
#include <sys/eventfd.h>

/* A sample waits for these, where they are collected. */
#define PACE_TABLES (TABLE(PORTS) | TABLE(RESOURCES) | TABLE(FABRIC_PORTS) | TABLE(FINDINGS))

struct demand continuous_demand(table_set wanted, bool fabric)
{
    table_set costly = TABLE(SMS) | TABLE(PROCESSES) | TABLE(JOBS) | TABLE(NODE_DETAILS);

    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        costly |= TABLE_BIT(resource_tables[kind]);
    wanted |= TABLE(SOURCES) | TABLE(FINDINGS) | TABLE(EVENTS) | ANALYSIS_LIVE_INPUTS | ANALYSIS_SLOW_INPUTS;
    wanted |= fabric ? ANALYSIS_FABRIC_INPUTS : 0;
    return (struct demand){ .live = wanted & ~costly, .background = wanted & costly };
}

static table_set unchanged_tables(const struct snapshot *fresh, const struct snapshot *old)
{
    table_set unchanged = 0;

    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (fresh->sections[table] && fresh->sections[table] == old->sections[table])
            unchanged |= TABLE_BIT(table);
    return unchanged;
}

/* A hung source must not hold up the recording, which then shows it going stale. */
static void await_beat(struct sampler *sampler, struct snapshot *fresh)
{
    struct feed *feed = live_host_feed(sampler->live);
    struct pollfd wake = { .fd = feed->watch(feed, PACE_TABLES), .events = POLLIN };
    uint64_t until_ns = time_monotonic_ns() + 2 * sampler->interval_ns;

    for (bool beaten = false;;) {
        eventfd_read(wake.fd, &(eventfd_t){ 0 });
        feed->latest(feed, fresh);
        uint64_t now_ns = time_monotonic_ns();
        /* A reading that comes long before its time, after a change of demand, is no beat. */
        if (!beaten && now_ns < sampler->beat_ns + sampler->interval_ns / 3)
            section_replace(&sampler->snapshot.sections[TABLE_PORTS], section_hold(fresh->sections[TABLE_PORTS]));
        table_set awaited = unchanged_tables(fresh, &sampler->snapshot) & PACE_TABLES;
        if (!beaten && !(awaited & TABLE(PORTS))) {
            beaten = true;
            sampler->beat_ns = now_ns;
            until_ns = now_ns + MIN(sampler->interval_ns / 2, SECOND);
        }
        if (!awaited || now_ns >= until_ns)
            return;
        poll(&wake, 1, (int)((until_ns - now_ns) / MILLISECOND + 1));
    }
}

void sampler_next(struct sampler *sampler)
{
    struct feed *feed = live_host_feed(sampler->live);
    struct snapshot fresh = { 0 };

    if (!sampler->interval_ns || !sampler->snapshot.host) {
        struct demand everything = sampler->demand;
        everything.live |= everything.background;
        everything.background = 0;
        live_host_stream(sampler->live)->next(live_host_stream(sampler->live), &everything, false, &fresh);
        sampler->beat_ns = time_monotonic_ns();
    } else {
        /* A new demand is served at once, so it is made only when the second sample is due. */
        if (!sampler->standing) {
            uint64_t spent_ns = time_monotonic_ns() - sampler->beat_ns;
            poll(NULL, 0, (int)((sampler->interval_ns - MIN(spent_ns, sampler->interval_ns)) / MILLISECOND));
            feed->demand(feed, &sampler->demand);
            sampler->standing = true;
        }
        await_beat(sampler, &fresh);
    }
    snapshot_release(&sampler->snapshot);
    sampler->snapshot = fresh;
}
