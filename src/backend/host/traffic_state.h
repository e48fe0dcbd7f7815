/* What the parts of traffic.h share. It is as large as the last dump's list of QPs, at 4 bytes for each. */
#pragma once

#include "backend/host/process_state.h"
#include "backend/host/qp_progress.h"
#include "backend/host/traffic.h"

typedef LIST(uint32_t) position_list;

/* A QP that moved in the last dump, or was read since. This holds what differs from its row in that dump. */
struct followed_qp {
    uint64_t read_ns;
    uint64_t rate_ns; /* when `packets_per_s` was last measured over a short span; 0 for never */
    uint32_t row, account;
    uint32_t sq_psn, rq_psn, highest_sq_psn;
    float packets_per_s[DIRECTION_COUNT];
    float device_packets_per_s[DIRECTION_COUNT]; /* at that same time */
    uint8_t state, activity;
    bool has_moved, is_gone;
};

/* The QPs of one process, or kernel module, on one device. */
struct account {
    const char *device;
    uint64_t started_ticks;

    position_list rows;   /* of its measurable QPs, in the dump */
    position_list moving; /* of those that have moved, among the followed QPs */
    uint32_t unread;      /* measurable QPs that have had only one reading */
    uint32_t gone;
    uint32_t others_active; /* QPs that are active but not measurable */
    bool has_activity;      /* that of some QP is known */
    bool has_connections;   /* it has QPs that would be measurable while they are connected */

    /* The rest is kept from one dump to the next. */
    struct account_history {
        uint32_t next_row, next_moving, turns; /* of the rotation */
        uint64_t packets[DIRECTION_COUNT], counted_since;
        uint64_t read_ns;     /* of the last reading that told whether a QP moves */
        uint64_t complete_ns; /* when every QP last got a rate in one round */
        double packets_per_s[DIRECTION_COUNT];
        uint64_t rate_ns;
    } history;
    bool is_skipped; /* in this round, because its device is silent */
    uint32_t rated;  /* QPs that got a rate in this round */
};

/* The rows of one device in the dump, which are in key order. */
struct device_rows {
    const char *device;
    size_t first, end;
    uint64_t packets; /* what its ports had carried before the first of them was read; 0 if unknown */
};

/* The last dump, and what has been read since. */
struct qp_accounts {
    const struct section *qps;
    LIST(struct device_rows) devices;
    LIST(struct account) accounts;
    LIST(struct followed_qp) followed;
    struct map device_by_name, account_by_owner, followed_by_row;
    size_t measurable;
    bool lacks_rates; /* the dump could not count some QP's packets */
};

struct process_traffic {
    pthread_mutex_t lock; /* guards all below */
    struct qp_accounts now;
    const struct section *processes; /* as the last dump counted them */
    uint64_t dump_period_ns;
    uint64_t sampled_ns; /* the end of the last round of reads between dumps */
    struct process_states states;

    position_list planned; /* rows to read in this round */
    position_list unrated; /* rows that moved, but need another reading for a rate */
    size_t next_account, overspent;
};

/* The time within which a reading still says something about the present. */
static inline uint64_t recent_span_ns(const struct source_poll *poll)
{
    return poll->thorough ? NEVER : MAX(10 * SECOND, 3 * poll->interval_ns);
}

/* The QP's latest reading. */
struct qp_row accounts_latest(const struct qp_accounts *accounts, size_t row);
/* NULL if the QP is not followed. */
struct followed_qp *accounts_followed(const struct qp_accounts *accounts, size_t row);
/* NULL if the process has no QP on its device. */
struct account *accounts_of_process(const struct qp_accounts *accounts, const struct process_row *process);

/* Builds `accounts` from a dump, which continues `before`. */
void accounts_from_dump(struct qp_accounts *accounts, const struct qp_accounts *before, struct section *qps,
                        const struct section *processes, const struct source_poll *poll,
                        const struct device_loads *loads);
/* Takes a reading of one QP, unless a newer one is known. If it needs another, its row is added to `unrated`. */
void accounts_take_reading(struct qp_accounts *accounts, const struct qp_row *reading, const struct source_poll *poll,
                           const struct device_loads *loads, position_list *unrated);
void accounts_free(struct qp_accounts *accounts);

/* qp_rotation.c: fills `planned` with at most `budget` rows. */
void rotation_choose(struct process_traffic *traffic, size_t budget);

/* traffic_rows.c: these return new sections. */
struct section *traffic_qp_rows(const struct process_traffic *traffic);
struct section *traffic_process_rows(struct process_traffic *traffic, const struct source_poll *poll,
                                     const struct device_loads *loads);
