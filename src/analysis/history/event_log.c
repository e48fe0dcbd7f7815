#include "analysis/history/event_log.h"

#include <stdlib.h>

/* Both ends of a cable report its failure within this time. */
#define DUPLICATE_TIME (15 * SECOND)
enum { DUPLICATE_DEPTH = 4 * MAX_EVENTS_OF_A_KIND_AT_ONCE };

static struct event_log_entry *entry_back(const struct event_log *log, uint64_t age)
{
    return &log->ring[(log->written - 1 - age) % MAX_EVENTS];
}

static bool is_duplicate(const struct event_log *log, const struct new_event *event)
{
    for (uint64_t age = 0; event->key && age < MIN(log->written, DUPLICATE_DEPTH); age++) {
        const struct event_log_entry *entry = entry_back(log, age);
        if (entry->row.time_ns + DUPLICATE_TIME < log->wall_ns)
            break;
        if (entry->key == event->key && entry->row.kind == event->kind)
            return entry->reporter != event->reporter || entry->row.time_ns == log->wall_ns;
    }
    return false;
}

static struct event_row *write_entry(struct event_log *log, const struct new_event *event)
{
    log->ring = log->ring ? log->ring : allocate(MAX_EVENTS, sizeof(*log->ring));
    log->written++;
    struct event_log_entry *entry = entry_back(log, 0);
    struct event_row *row = &entry->row;
    *entry =
        (struct event_log_entry){ .row.kind = (uint8_t)event->kind, .key = event->key, .reporter = event->reporter };
    SUBJECT_SET(row, &event->subject);
    if (subject_is_on_host(&event->subject))
        row->subject.host = log->host;
    ROW_SET(row, serial, log->written);
    ROW_SET(row, time_ns, log->wall_ns);
    if (event->count)
        ROW_SET(row, count, event->count);
    section_replace(&log->events, NULL);
    return row;
}

void event_log_add(struct event_log *log, const struct new_event *event, const char *message, ...)
{
    va_list values;

    /* One large failure must not push the events that led up to it out of the ring. */
    if (is_duplicate(log, event) || ++log->counts[event->kind] > MAX_EVENTS_OF_A_KIND_AT_ONCE)
        return;
    struct event_row *row = write_entry(log, event);
    va_start(values, message);
    vformat_into(row->message, sizeof(row->message), message, values);
    va_end(values);
}

const struct section *event_log_close(struct event_log *log, const struct moment *at)
{
    for (enum event_kind kind = 0; kind < EVENT_KIND_END; kind++) {
        if (log->counts[kind] > MAX_EVENTS_OF_A_KIND_AT_ONCE) {
            uint32_t more = log->counts[kind] - MAX_EVENTS_OF_A_KIND_AT_ONCE;
            struct event_row *row = write_entry(log, &(struct new_event){ .kind = kind, .count = more });
            FORMAT(row->message, "%u more of this kind at the same time", more);
        }
        log->counts[kind] = 0;
    }
    /* An export treats rows from before its request as stale, so it needs newly stamped ones. */
    if (!log->events || at->since_ns) {
        struct section *events = section_create(TABLE_EVENTS, MIN(log->written, MAX_EVENTS));
        for (uint64_t age = 0; age < MIN(log->written, MAX_EVENTS); age++) {
            struct event_row *row = section_add(events);
            *row = entry_back(log, age)->row;
            row->head.read_ns = at->now_ns;
            row->head.stale_ns = NEVER;
        }
        section_replace(&log->events, events);
    }
    return section_hold(log->events);
}

void event_log_free(struct event_log *log)
{
    free(log->ring);
    section_release(log->events);
}
