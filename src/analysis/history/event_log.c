#include "analysis/history/event_log.h"

#include <stdlib.h>

/* Both ends of a cable tell of its failure within this time. */
#define ECHO_TIME (15 * SECOND)
enum { ECHO_DEPTH = 4 * MAX_EVENTS_OF_A_KIND_AT_ONCE };

static struct event_log_entry *entry_back(const struct event_log *event_log, uint64_t age)
{
    return &event_log->ring[(event_log->written - 1 - age) % MAX_EVENTS];
}

static bool is_echo(const struct event_log *event_log, const struct happening *happening)
{
    for (uint64_t age = 0; happening->key && age < MIN(event_log->written, ECHO_DEPTH); age++) {
        const struct event_log_entry *entry = entry_back(event_log, age);
        if (entry->row.time_ns + ECHO_TIME < event_log->wall_ns)
            break;
        if (entry->key == happening->key && entry->row.kind == happening->kind)
            return entry->witness != happening->witness || entry->row.time_ns == event_log->wall_ns;
    }
    return false;
}

static struct event_row *write_entry(struct event_log *event_log, const struct happening *happening)
{
    event_log->ring = event_log->ring ? event_log->ring : allocate(MAX_EVENTS, sizeof(*event_log->ring));
    event_log->written++;
    struct event_log_entry *entry = entry_back(event_log, 0);
    struct event_row *row = &entry->row;
    *entry = (struct event_log_entry){ .row.kind = (uint8_t)happening->kind,
                                       .key = happening->key,
                                       .witness = happening->witness };
    SUBJECT_SET(row, &happening->subject);
    if (subject_is_on_host(&happening->subject))
        row->subject.host = event_log->host;
    ROW_SET(row, serial, event_log->written);
    ROW_SET(row, time_ns, event_log->wall_ns);
    if (happening->count)
        ROW_SET(row, count, happening->count);
    section_replace(&event_log->events, NULL);
    return row;
}

void event_log_add(struct event_log *event_log, const struct happening *happening, const char *message, ...)
{
    va_list values;

    /* One great failure must not push out everything that led up to it. */
    if (is_echo(event_log, happening) || ++event_log->counts[happening->kind] > MAX_EVENTS_OF_A_KIND_AT_ONCE)
        return;
    struct event_row *row = write_entry(event_log, happening);
    va_start(values, message);
    vformat_into(row->message, sizeof(row->message), message, values);
    va_end(values);
}

const struct section *event_log_close(struct event_log *event_log, const struct moment *at)
{
    for (enum event_kind kind = 0; kind < EVENT_KIND_END; kind++) {
        if (event_log->counts[kind] > MAX_EVENTS_OF_A_KIND_AT_ONCE) {
            uint32_t more = event_log->counts[kind] - MAX_EVENTS_OF_A_KIND_AT_ONCE;
            struct event_row *row = write_entry(event_log, &(struct happening){ kind, .count = more });
            FORMAT(row->message, "%u more of this kind at the same time", more);
        }
        event_log->counts[kind] = 0;
    }
    /* An export takes whatever is older than its request for stale. */
    if (!event_log->events || at->since_ns) {
        struct section *events = section_create(TABLE_EVENTS, MIN(event_log->written, MAX_EVENTS));
        for (uint64_t age = 0; age < MIN(event_log->written, MAX_EVENTS); age++) {
            struct event_row *row = section_add(events);
            *row = entry_back(event_log, age)->row;
            row->head.read_ns = at->now_ns;
            row->head.stale_ns = NEVER;
        }
        section_replace(&event_log->events, events);
    }
    return section_hold(event_log->events);
}

void event_log_free(struct event_log *event_log)
{
    free(event_log->ring);
    section_release(event_log->events);
}
