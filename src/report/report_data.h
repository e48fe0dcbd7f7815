/* The contents of a report, gathered in one pass over a host's samples. Its memory does not grow with their number. */
#pragma once

#include "analysis/history/episodes.h"
#include "model/host_rows.h"
#include "report/problems.h"
#include "report/wait_history.h"

#include <stdio.h>

#define REPORT_INPUTS (EPISODE_INPUTS | TABLE(DEVICES) | TABLE(EVENTS))

/* A source that failed in some samples. */
struct failed_source {
    const char *source;
    uint64_t samples;
    char reason[sizeof(((struct source_row *)0)->reason)];
};

/* Zeroed means empty. */
struct report {
    const char *file_name; /* set by the caller */
    const char *warning;   /* set by the caller: what was wrong with the file, or NULL */

    uint64_t samples, first_ns, last_ns;
    uint64_t covered_ns, gaps;      /* the time that the samples cover, and how many gaps they have */
    uint64_t samples_without_ports; /* in which ports were asked for, but none could be read */
    struct gap_detector gap_detector;
    struct snapshot last;
    struct episodes episodes;
    struct wait_history history;
    LIST(struct failed_source) failed_sources;
    LIST(struct event_row) events; /* oldest first, once finished */
    struct map known_events;
    bool has_more_events;

    /* Once finished. */
    const struct section *table;
    problem_list problems;
};

/* Whether the host has a port whose fabric can be swept. */
bool snapshot_has_subnet(const struct snapshot *snapshot);

static inline bool report_saw_no_port(const struct report *report)
{
    return report->samples_without_ports == report->samples;
}

void report_add_sample(struct report *report, const struct snapshot *snapshot);
/* Needs at least one sample. Puts the period's events and episodes into `last`, in the order of the problems. */
void report_finish(struct report *report);
void report_free(struct report *report);

/* The caller checks the stream for write errors. */
void report_write_text(FILE *out, const struct report *report);
/* One HTML page, with no script and no outside resource. */
void report_write_html(FILE *out, const struct report *report);
