/*
 * Episodes: findings over time. They are derived from the findings of successive snapshots and are never recorded, so
 * every recording has them. No I/O; one thread at a time.
 */
#pragma once

#include "base/hash_map.h"
#include "model/finding_rows.h"
#include "model/host_rows.h"

/* Only the findings are required. The other tables give the worst moments and the sampling interval. */
#define EPISODE_INPUTS (TABLE(FINDINGS) | TABLE(SOURCES) | TABLE(PORTS) | TABLE(CONGESTION) | TABLE(FABRIC_PORTS))

/* How many ended episodes an export keeps, since it repeats them with every snapshot. */
enum { EPISODES_FOR_EXPORT = 1000 };

/* Detects missing samples: a long silence, or a clock that goes back. Start with it zeroed. */
struct gap_detector {
    uint64_t last_ns, step_ns, period_ns;
};

/* Takes the next sample. Returns false for the first one, and if samples are missing before it. */
bool gap_detector_add(struct gap_detector *gaps, const struct snapshot *snapshot);

struct episode {
    struct episode_row row;
    uint64_t id, since_ns; /* of its finding, when last seen */
    uint64_t seen_ns;      /* the latest sample that had it */
    uint64_t clearing_ns;  /* since when its finding has been clearing, or 0 */
    uint64_t sample;       /* the number of the last sample that had it */
    bool is_open, is_merged, is_recent;
};

/* Set `max_ended`, and zero the rest. */
struct episodes {
    size_t max_ended;  /* the most ended episodes to keep; the oldest of the least severe are dropped */
    uint64_t left_out; /* how many were dropped */

    LIST(struct episode) all; /* in the order in which they were first seen */
    LIST(uint32_t) recent;    /* positions of those that are open, or have only just ended */
    struct map by_id, by_origin;
    size_t open_count;
    uint64_t samples, numbered;
    struct gap_detector gaps;
    const struct section *table; /* NULL when out of date */
};

/* Takes one host's next snapshot. One with no findings table is ignored. */
void episodes_add(struct episodes *episodes, const struct snapshot *snapshot);
/* Ends all open episodes and marks them as interrupted, for when the samples stop. */
void episodes_interrupt(struct episodes *episodes);
/* The caller releases it. It is the same section for as long as nothing changes. */
const struct section *episodes_section(struct episodes *episodes);
void episodes_free(struct episodes *episodes);

/* Episodes for any number of hosts. Zeroed means empty. */
struct host_episodes {
    LIST(struct episodes) hosts;
    struct map by_name;
};

/* Takes a snapshot, and gives it its host's table of episodes unless that host has never had findings. */
void host_episodes_attach(struct host_episodes *each, struct snapshot *snapshot);
void host_episodes_free(struct host_episodes *each);

/* A port's physical errors, including those that an Ethernet driver counts, as for the finding link_errors. */
struct counter port_errors(const struct port_row *port);
/* How bad a finding is now, to compare with other moments of the same kind; 0 if the snapshot does not tell. */
float finding_intensity(const struct finding_row *finding, const struct snapshot *snapshot);

/* A cause and its symptom are noticed by different rules, which may lag each other by this much. */
#define CAUSE_SLACK (15 * SECOND)
/* Whether the first probably caused the second, going by kind, location and time. There are never cycles. */
bool episode_explains(const struct episode_row *cause, const struct episode_row *symptom);
