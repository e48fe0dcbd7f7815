#include "report/report_data.h"

#include "analysis/analysis.h"
#include "model/snapshot.h"

#include <stdlib.h>

enum { MOST_EPISODES = 50000, MOST_EVENTS = 10000, MOST_BLIND_SPOTS = 32 };

bool snapshot_has_subnet(const struct snapshot *snapshot)
{
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        if (port->protocol == PROTOCOL_IB || port->protocol == PROTOCOL_OPA)
            return true;
    return false;
}

/* Only where a finding could be missed. Ethernet has no subnet manager to miss. */
static bool is_blind(const struct source_row *source, const struct snapshot *snapshot)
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

static void take_sources(struct review *review, const struct snapshot *snapshot)
{
    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES]) {
        struct blind_spot *spot = NULL;
        if (!is_blind(source, snapshot))
            continue;
        LIST_EACH (each, review->blind_spots)
            spot = each->source == source->name ? each : spot;
        if (!spot && review->blind_spots.count < MOST_BLIND_SPOTS) {
            struct value why = field_value(table_field(&sources_table, "reason"), source, &snapshot->at);
            spot = LIST_PUSH(review->blind_spots);
            spot->source = source->name;
            FORMAT(spot->reason, "%s", why.type ? why.text : "no reason was given");
        }
        if (spot)
            spot->samples++;
    }
}

/* Every sample repeats the latest events, and a recorder that restarts numbers them anew. */
static void take_events(struct review *review, const struct section *events)
{
    if (events == review->last.sections[TABLE_EVENTS])
        return;
    SECTION_EACH (const struct event_row, event, events) {
        uint64_t key = hash_mix(event->time_ns) + event->serial;
        if (event->time_ns < review->first_ns || map_get(&review->known_events, key) != MAP_MISSING)
            continue;
        if ((review->has_more_events = review->events.count == MOST_EVENTS))
            return;
        map_put(&review->known_events, key, 0);
        *LIST_PUSH(review->events) = *event;
    }
}

void review_take(struct review *review, const struct snapshot *snapshot)
{
    uint64_t wall_ns = snapshot->wall_ns, before_ns = review->cadence.last_ns;
    bool follows = cadence_take(&review->cadence, snapshot);
    uint64_t step_ns = follows ? wall_ns - before_ns : 0;

    review->breaks += review->samples && !follows;
    review->covered_ns += step_ns;
    review->first_ns = review->samples++ ? MIN(review->first_ns, wall_ns) : wall_ns;
    review->last_ns = MAX(review->last_ns, wall_ns);
    review->episodes.most_ended = MOST_EPISODES;
    episodes_take(&review->episodes, snapshot);
    port_history_take(&review->history, snapshot, step_ns);
    review->blind_samples += sees_no_port(snapshot);
    take_sources(review, snapshot);
    take_events(review, snapshot->sections[TABLE_EVENTS]);
    snapshot_copy(&review->last, snapshot);
}

static int compare_events(const void *left, const void *right)
{
    const struct event_row *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->serial, b->serial);
}

void review_finish(struct review *review)
{
    struct section *episodes = section_create(TABLE_EPISODES, review->episodes.all.count);
    struct section *events = section_create(TABLE_EVENTS, review->events.count);

    /* What was read last is not the end of the period, so nothing is known to last. */
    if (review->last.wall_ns < review->last_ns)
        episodes_interrupt(&review->episodes);
    review->table = episodes_section(&review->episodes);
    review->problems = problems_find(review->table, review->first_ns, review->last_ns);
    LIST_EACH (problem, review->problems)
        LIST_EACH (episode, problem->episodes)
            *(struct episode_row *)section_add(episodes) = **episode;
    if (review->events.count)
        qsort(review->events.items, review->events.count, sizeof(struct event_row), compare_events);
    for (size_t i = review->events.count; i--;)
        *(struct event_row *)section_add(events) = review->events.items[i];
    section_replace(&review->last.sections[TABLE_EPISODES], episodes);
    section_replace(&review->last.sections[TABLE_EVENTS], events);
}

void review_free(struct review *review)
{
    problems_free(&review->problems);
    section_release(review->table);
    snapshot_release(&review->last);
    episodes_free(&review->episodes);
    port_history_free(&review->history);
    free(review->blind_spots.items);
    free(review->events.items);
    map_clear(&review->known_events);
}
