/* What a report tells, gathered in one pass over a host's samples. Its memory does not grow with their number. */
#pragma once

#include "analysis/history/episodes.h"
#include "model/host_rows.h"
#include "report/port_history.h"
#include "report/problems.h"

#include <stdio.h>

#define REVIEW_INPUTS (EPISODE_INPUTS | TABLE(DEVICES) | TABLE(EVENTS))

/* A source that could not read all of its part. */
struct blind_spot {
    const char *source;
    uint64_t samples;
    char reason[sizeof(((struct source_row *)0)->reason)];
};

/* Zeroed means empty. */
struct review {
    const char *origin;  /* the caller's: the file's name */
    const char *warning; /* the caller's: what was wrong with it, or NULL */

    uint64_t samples, first_ns, last_ns;
    uint64_t covered_ns, breaks; /* the time between samples that follow on, and how often one does not */
    uint64_t blind_samples;      /* that looked for ports, and could read none */
    struct cadence cadence;
    struct snapshot last;
    struct episodes episodes;
    struct port_history history;
    LIST(struct blind_spot) blind_spots;
    LIST(struct event_row) events; /* oldest first, once finished */
    struct map known_events;
    bool has_more_events;

    /* Once finished. */
    const struct section *table;
    problem_list problems;
};

/* Whether the host has a port whose fabric can be swept. */
bool snapshot_has_subnet(const struct snapshot *snapshot);

static inline bool review_is_blind(const struct review *review)
{
    return review->blind_samples == review->samples;
}

void review_take(struct review *review, const struct snapshot *snapshot);
/* After at least one sample. Gives `last` the period's episodes, in the order of the problems, and its events. */
void review_finish(struct review *review);
void review_free(struct review *review);

/* Errors stay in the stream. */
void review_write_text(FILE *out, const struct review *review);
/* One HTML page, with no script and no outside resource. */
void review_write_page(FILE *out, const struct review *review);
