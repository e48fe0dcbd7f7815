/*
 * Findings over time. Episodes follow from the findings of successive snapshots, so they are never recorded, and any
 * recording has them. No I/O; one thread at a time.
 */
#pragma once

#include "base/hash_map.h"
#include "model/finding_rows.h"
#include "model/host_rows.h"

/* The findings, and the tables that tell of their worst moments and of the pace. Only the first is needed. */
#define EPISODE_INPUTS (TABLE(FINDINGS) | TABLE(SOURCES) | TABLE(PORTS) | TABLE(CONGESTION) | TABLE(FABRIC_PORTS))

/* How many that are over to keep for an export, which repeats them with every snapshot. */
enum { EPISODES_FOR_EXPORT = 1000 };

/* Tells where samples are missing: after a long silence, or where the clock goes back. Zeroed means at the start. */
struct cadence {
    uint64_t last_ns, step_ns, period_ns;
};

/* Takes the next sample, and says whether it follows on from the one before. The first does not. */
bool cadence_take(struct cadence *cadence, const struct snapshot *snapshot);

struct episode {
    struct episode_row row;
    uint64_t id, since_ns; /* of its finding, when last seen */
    uint64_t seen_ns;      /* the latest sample that had it */
    uint64_t lull_ns;      /* since when its finding has been clearing, or 0 */
    uint64_t sample;       /* the number of the last sample that had it */
    bool is_open, is_gathered, is_recent;
};

/* Zero all but `most_ended`. */
struct episodes {
    size_t most_ended; /* beyond it, the oldest of the least severe are forgotten */
    uint64_t left_out; /* how many were */

    LIST(struct episode) all; /* in the order in which they were met */
    LIST(uint32_t) recent;    /* positions of those that are open, or have only just ended */
    struct map by_id, by_origin;
    size_t open_count;
    uint64_t samples, numbered;
    struct cadence cadence;
    const struct section *table; /* NULL when out of date */
};

/* Takes one host's next snapshot. One without findings says nothing, and is passed over. */
void episodes_take(struct episodes *episodes, const struct snapshot *snapshot);
/* Ends those that last as interrupted, since no sample follows on. */
void episodes_interrupt(struct episodes *episodes);
/* The caller releases it. It is the same section for as long as nothing changes. */
const struct section *episodes_section(struct episodes *episodes);
void episodes_free(struct episodes *episodes);

/* The same for snapshots of any number of hosts. Zeroed means empty. */
struct host_episodes {
    LIST(struct episodes) hosts;
    struct map by_name;
};

/* Takes a snapshot, and gives it its host's table of episodes unless that host has never had findings. */
void host_episodes_attach(struct host_episodes *each, struct snapshot *snapshot);
void host_episodes_free(struct host_episodes *each);

/* With those that an Ethernet driver counts, as for the finding link_errors. */
struct counter port_errors(const struct port_row *port);
/* How bad a finding is now, to compare with other moments of the same kind; 0 if the snapshot does not tell. */
float finding_intensity(const struct finding_row *finding, const struct snapshot *snapshot);

/* A cause and its symptom are noticed by different rules, which may lag each other by this much. */
#define CAUSE_SLACK (15 * SECOND)
/* Whether the first probably led to the second, by their kinds, places and times. It never holds in a circle. */
bool episode_explains(const struct episode_row *cause, const struct episode_row *symptom);
