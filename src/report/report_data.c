#include "report/report_data.h"

#include "analysis/analysis.h"
#include "model/snapshot.h"

#include <stdlib.h>

enum { MAX_EPISODES = 50000, MAX_EVENTS = 10000, MAX_FAILED_SOURCES = 32 };

bool snapshot_has_subnet(const struct snapshot *snapshot)
{
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        if (port->protocol == PROTOCOL_IB || port->protocol == PROTOCOL_OPA)
            return true;
    return false;
}

/* Only sources that analysis reads matter. On Ethernet there is no subnet manager to read. */
static bool could_hide_a_finding(const struct source_row *source, const struct snapshot *snapshot)
{
    enum source_status status = source_status_at(source, &snapshot->at);

    if (!source->name || status == SOURCE_OK)
        return false;
    if (source->tables & TABLE(SMS) && status == SOURCE_UNAVAILABLE && !snapshot_has_subnet(snapshot))
        return false;
    return source->tables & (ANALYSIS_LIVE_INPUTS | ANALYSIS_SLOW_INPUTS | ANALYSIS_FABRIC_INPUTS);
}

/* JSON that was saved without the ports may still have their findings. */
static bool sees_no_port(const struct snapshot *snapshot)
{
    bool has_looked = snapshot->sections[TABLE_PORTS];

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        if (!row_is_stale(port, &snapshot->at))
            return false;
    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES])
        has_looked |= source->tables & TABLE(PORTS) && source_status_at(source, &snapshot->at) == SOURCE_UNAVAILABLE;
    return has_looked && !section_count(snapshot->sections[TABLE_FABRIC_PORTS]);
}

static void take_sources(struct report *report, const struct snapshot *snapshot)
{
    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES]) {
        struct failed_source *failure = NULL;
        if (!could_hide_a_finding(source, snapshot))
            continue;
        LIST_EACH (each, report->failed_sources)
            failure = each->source == source->name ? each : failure;
        if (!failure && report->failed_sources.count < MAX_FAILED_SOURCES) {
            struct value why = field_value(table_field(&sources_table, "reason"), source, &snapshot->at);
            failure = LIST_PUSH(report->failed_sources);
            failure->source = source->name;
            FORMAT(failure->reason, "%s", why.type ? why.text : "no reason was given");
        }
        if (failure)
            failure->samples++;
    }
}

/* Every sample repeats the latest events, and a recorder that restarts numbers them anew. */
static void take_events(struct report *report, const struct section *events)
{
    if (events == report->last.sections[TABLE_EVENTS])
        return;
    SECTION_EACH (const struct event_row, event, events) {
        uint64_t key = hash_mix(event->time_ns) + event->serial;
        if (event->time_ns < report->first_ns || map_get(&report->known_events, key) != MAP_MISSING)
            continue;
        if ((report->has_more_events = report->events.count == MAX_EVENTS))
            return;
        map_put(&report->known_events, key, 0);
        *LIST_PUSH(report->events) = *event;
    }
}

void report_add_sample(struct report *report, const struct snapshot *snapshot)
{
    uint64_t wall_ns = snapshot->wall_ns, before_ns = report->gap_detector.last_ns;
    bool follows = gap_detector_add(&report->gap_detector, snapshot);
    uint64_t step_ns = follows ? wall_ns - before_ns : 0;

    report->gaps += report->samples && !follows;
    report->covered_ns += step_ns;
    report->first_ns = report->samples++ ? MIN(report->first_ns, wall_ns) : wall_ns;
    report->last_ns = MAX(report->last_ns, wall_ns);
    report->episodes.max_ended = MAX_EPISODES;
    episodes_add(&report->episodes, snapshot);
    wait_history_add_sample(&report->history, snapshot, step_ns);
    report->samples_without_ports += sees_no_port(snapshot);
    take_sources(report, snapshot);
    take_events(report, snapshot->sections[TABLE_EVENTS]);
    snapshot_copy(&report->last, snapshot);
}

static int compare_events(const void *left, const void *right)
{
    const struct event_row *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->serial, b->serial);
}

void report_finish(struct report *report)
{
    struct section *episodes = section_create(TABLE_EPISODES, report->episodes.all.count);
    struct section *events = section_create(TABLE_EVENTS, report->events.count);

    /* If the clock went back, the last sample is not the end of the period, so open episodes cannot be called ongoing.
     */
    if (report->last.wall_ns < report->last_ns)
        episodes_interrupt(&report->episodes);
    report->table = episodes_section(&report->episodes);
    report->problems = problems_find(report->table, report->first_ns, report->last_ns);
    LIST_EACH (problem, report->problems)
        LIST_EACH (episode, problem->episodes)
            *(struct episode_row *)section_add(episodes) = **episode;
    if (report->events.count)
        qsort(report->events.items, report->events.count, sizeof(struct event_row), compare_events);
    for (size_t i = report->events.count; i--;)
        *(struct event_row *)section_add(events) = report->events.items[i];
    section_replace(&report->last.sections[TABLE_EPISODES], episodes);
    section_replace(&report->last.sections[TABLE_EVENTS], events);
}

void report_free(struct report *report)
{
    problems_free(&report->problems);
    section_release(report->table);
    snapshot_release(&report->last);
    episodes_free(&report->episodes);
    wait_history_free(&report->history);
    free(report->failed_sources.items);
    free(report->events.items);
    map_clear(&report->known_events);
}
