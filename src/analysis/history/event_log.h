/* A ring buffer of the latest events. */
#pragma once

#include "model/finding_rows.h"

enum { MAX_EVENTS = 1000, MAX_EVENTS_OF_A_KIND_AT_ONCE = 24 };

struct event_log_entry {
    struct event_row row;
    uint64_t key, reporter;
};

/* Zeroed means empty. */
struct event_log {
    struct event_log_entry *ring;
    uint64_t written;
    const char *host;
    uint64_t wall_ns;                /* of the current sample */
    uint32_t counts[EVENT_KIND_END]; /* in the current sample */
    const struct section *events;
};

/* An event is dropped as a duplicate if another `reporter` has just logged the same kind with the same `key`. */
struct new_event {
    enum event_kind kind;
    struct subject subject;
    uint64_t count;
    uint64_t key, reporter;
};

PRINTF_LIKE(3)
void event_log_add(struct event_log *log, const struct new_event *event, const char *message, ...);
/* Ends a sample, and gives a reference to the events table. */
const struct section *event_log_close(struct event_log *log, const struct moment *at);
void event_log_free(struct event_log *log);
