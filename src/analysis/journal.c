#include "analysis/journal.h"

#include <stdlib.h>

/* Both ends of a cable tell of its failure within this time. */
#define ECHO_TIME (15 * SECOND)
enum { ECHO_DEPTH = 4 * MAX_EVENTS_OF_A_KIND_AT_ONCE };

static struct journal_entry *entry_back(const struct journal *journal, uint64_t age)
{
    return &journal->ring[(journal->written - 1 - age) % MAX_EVENTS];
}

static bool is_echo(const struct journal *journal, const struct happening *happening)
{
    for (uint64_t age = 0; happening->key && age < MIN(journal->written, ECHO_DEPTH); age++) {
        const struct journal_entry *entry = entry_back(journal, age);
        if (entry->row.time_ns + ECHO_TIME < journal->wall_ns)
            break;
        if (entry->key == happening->key && entry->row.kind == happening->kind)
            return entry->witness != happening->witness || entry->row.time_ns == journal->wall_ns;
    }
    return false;
}

static struct event_row *write_entry(struct journal *journal, const struct happening *happening)
{
    journal->ring = journal->ring ? journal->ring : allocate(MAX_EVENTS, sizeof(*journal->ring));
    journal->written++;
    struct journal_entry *entry = entry_back(journal, 0);
    struct event_row *row = &entry->row;
    *entry = (struct journal_entry){ .row.kind = (uint8_t)happening->kind,
                                     .key = happening->key,
                                     .witness = happening->witness };
    SUBJECT_SET(row, &happening->subject);
    ROW_SET(row, serial, journal->written);
    ROW_SET(row, time_ns, journal->wall_ns);
    if (happening->count)
        ROW_SET(row, count, happening->count);
    section_replace(&journal->events, NULL);
    return row;
}

void journal_add(struct journal *journal, const struct happening *happening, const char *message, ...)
{
    va_list values;

    /* One great failure must not push out everything that led up to it. */
    if (is_echo(journal, happening) || ++journal->counts[happening->kind] > MAX_EVENTS_OF_A_KIND_AT_ONCE)
        return;
    struct event_row *row = write_entry(journal, happening);
    va_start(values, message);
    vformat_into(row->message, sizeof(row->message), message, values);
    va_end(values);
}

const struct section *journal_close(struct journal *journal, const struct moment *at)
{
    for (enum event_kind kind = 0; kind < EVENT_KIND_END; kind++) {
        if (journal->counts[kind] > MAX_EVENTS_OF_A_KIND_AT_ONCE) {
            uint32_t more = journal->counts[kind] - MAX_EVENTS_OF_A_KIND_AT_ONCE;
            struct event_row *row = write_entry(journal, &(struct happening){ kind, .count = more });
            FORMAT(row->message, "%u more of this kind at the same time", more);
        }
        journal->counts[kind] = 0;
    }
    /* An export takes whatever is older than its request for stale. */
    if (!journal->events || at->since_ns) {
        struct section *events = section_create(TABLE_EVENTS, MIN(journal->written, MAX_EVENTS));
        for (uint64_t age = 0; age < MIN(journal->written, MAX_EVENTS); age++) {
            struct event_row *row = section_add(events);
            *row = entry_back(journal, age)->row;
            row->head.read_ns = at->now_ns;
            row->head.stale_ns = NEVER;
        }
        section_replace(&journal->events, events);
    }
    return section_hold(journal->events);
}

void journal_free(struct journal *journal)
{
    free(journal->ring);
    section_release(journal->events);
}
