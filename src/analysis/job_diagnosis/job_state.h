/* What the parts of the job analysis share. Times are on each host's own clock, unless a comment says otherwise. */
#pragma once

#include "analysis/job_diagnosis/job_analysis.h"
#include "analysis/message_parts.h"

enum { BALANCE_WINDOW = 32, RANK_WINDOW = 16, PSN_MASK = 0xffffff };
/* Flow control sends a few packets that nothing answers, so balances within this many count as equal. */
enum { BALANCE_TOLERANCE = 3 };
/* A balance's usual value is learnt from this many of its first readings. */
enum { LEARNING_READINGS = 16 };
/* A balance that is read twice is one at which the party rested; in a transfer, it never repeats. */
enum { RESTING_READINGS = 2 };
/* Fewer hosts or ranks cannot have an odd one out. */
enum { FEWEST_PARTIES = 3 };
/* Windows take readings no faster than this, so that they span enough time at any interval. */
#define WINDOW_STEP (450 * MILLISECOND)

/* How far PSN `a` is ahead of `b`; negative if it is behind. */
static inline int32_t psn_difference(uint32_t a, uint32_t b)
{
    return (int32_t)((a - b + PSN_MASK / 2) & PSN_MASK) - PSN_MASK / 2;
}

/*
 * The packets that a rank or a host has sent, minus those that it has received, modulo 2^24. It rests at one value
 * between collectives, and at another while waiting in one. It is read on one host, so it needs no common clock.
 */
struct balance {
    uint32_t now, sent;
    bool is_known, is_still; /* all of its QPs are fresh; none of them moved */
    bool has_been_zero;      /* while it was moving, so its PSNs count from a common start */
    bool has_usual;
    uint32_t usual;        /* the most common value of its first readings */
    uint32_t above, below; /* how many readings lay on each side of that */
    uint32_t window[BALANCE_WINDOW], readings, repeats;
    uint64_t read_ns, members; /* `members` is a hash of its QPs */

    /* The sums of the current update. */
    struct balance_sums {
        uint32_t qps, sent, received;
        uint64_t members, newest_ns, oldest_moving_ns;
        bool has_stale, has_moved;
    } sums;
};

struct resting_level {
    uint32_t value;
    unsigned readings; /* in the window */
};

/* The balance of a rank's QPs to one other rank. */
struct peer_balance {
    uint32_t host, pid;   /* `host` is a position */
    bool was_learnt_late; /* while the job was slow, so its usual value may be the one at which the two wait */
    struct balance balance;
};

/* How much a job has moved since it was first seen. */
struct job_progress {
    double seconds;
    uint32_t readings; /* of the rank that has most */
};

/* One process of a job, over all of its devices. */
struct rank {
    uint32_t pid;
    uint64_t started_ticks;
    const char *job, *comm;
    uint64_t read_ns, stale_ns, window_ns;
    uint8_t state;
    bool state_is_first; /* it has been in that state since it was first seen */
    double state_s;

    enum { TRAFFIC_UNKNOWN, TRAFFIC_STILL, TRAFFIC_MOVING } traffic;
    double still_s;
    uint32_t moving_readings;
    float top_packets_per_s, top_cpu_ratio; /* in any reading in which it moved */

    struct rank_reading {
        float cpu_ratio, packets_per_s;
        bool is_running, is_moving;
    } window[RANK_WINDOW];
    uint32_t readings; /* in a row, each with a CPU share */
    struct balance balance;
    LIST(struct peer_balance) peers;
    bool has_unknown_peer; /* a QP that has moved counts for none of `peers` */
    uint32_t most_qps;     /* that were connected at one time */

    bool has_gpu_load;
    float gpu_busy_ratio;

    bool is_listed;
    uint64_t gone_ns;                 /* on the caller's clock; 0 while it exists */
    struct job_progress job_progress; /* when it was last seen, and not stopped */
};

/* The ranks that one job has on one host. */
struct job_part {
    const char *job;
    struct balance balance;
};

struct qp_position {
    uint32_t host, qp;
};

struct tracked_qp {
    uint64_t identity, read_ns;
    uint32_t row; /* in the host's `qps` */
    uint32_t sq_psn, rq_psn, readings;
    uint8_t sq_repeats, rq_repeats; /* readings in a row that were equal to the one before, up to a limit */
    uint8_t peer_source;            /* its row's; pairing is redone if it changes */
    bool is_new;                    /* it was read since the last run */
    bool has_moved;
    /* At that reading. A port falters if it retransmits much, compared with what it sends. */
    bool went_back, port_resends, port_falters;

    enum pairing { UNPAIRED, PAIRED_BY_ADDRESS, PAIRED_BY_NUMBERS, PAIRED_BY_PSN } pairing : 8;
    bool peer_is_unwatched; /* its peer's address is known, and is not that of a watched QP */
    struct qp_position peer;
    uint32_t peer_pid;
    uint64_t peer_identity;

    struct stall *stall; /* NULL unless it may be stuck */
};

struct job_host {
    const char *name;
    /* During a run, if the host was observed. Otherwise NULL. */
    const struct snapshot *snapshot;
    finding_list *raised;

    const struct section *processes, *qps, *ports, *gids;
    LIST(struct rank) ranks;
    struct map ranks_by_pid;
    LIST(struct job_part) parts;
    LIST(struct tracked_qp) tracked;
    bool lacks_job_qps; /* its jobs have more QPs than are followed */

    /* What job_analysis_add_peers last made, and from which QPs. */
    struct {
        const struct section *source, *qps, *pairs;
    } shown;
};

struct member {
    struct job_host *host;
    struct rank *rank;
};

/* What can be named as the one that the others wait for: a host or, in a job on few hosts, a rank. */
struct party {
    struct job_host *host;
    struct rank *rank; /* NULL for a whole host */
    const struct balance *balance;
    const struct rank *first_rank;
};

struct job {
    const char *name;
    struct job_progress progress;
    double longest_pause_s, top_packets_per_s;
    uint64_t moved_ns;   /* on the caller's clock; 0 if it was never seen to move */
    bool rests_at_usual; /* the parties' usual balances add up to zero, so they are those between collectives */
    bool had_cause;      /* in this silence, which is therefore no ordinary pause */
    double silent_s;     /* valid with `is_silent` */

    /* The rest is made anew in each run. */
    LIST(struct member) ranks; /* those with fresh readings */
    LIST(struct member) gone;
    LIST(struct party) parties;
    unsigned hosts, unknown_hosts; /* the second have ranks without fresh readings */
    const struct job_host *unknown_host;
    bool is_silent, was_moving;
    bool has_cause; /* a finding explains why it does not move */
};

struct job_analysis {
    const struct thresholds *thresholds;
    uint64_t now_ns; /* the caller's clock */
    LIST(struct job_host) hosts;
    LIST(struct job) jobs;
    struct map jobs_by_name;
    bool qps_changed, is_undecided;
};

static inline const struct qp_row *tracked_row(const struct job_host *host, const struct tracked_qp *qp)
{
    return (const struct qp_row *)host->qps->rows + qp->row;
}

/* Whether a row of the host that goes stale at `stale_ns` says something about the present. */
static inline bool host_reading_is_fresh(const struct job_host *host, uint64_t read_ns, uint64_t stale_ns)
{
    const struct moment *at = host->snapshot ? &host->snapshot->at : NULL;
    return at && (stale_ns > at->now_ns || (stale_ns && at->since_ns && read_ns >= at->since_ns));
}

static inline bool tracked_is_fresh(const struct job_host *host, const struct tracked_qp *qp)
{
    return host_reading_is_fresh(host, qp->read_ns, tracked_row(host, qp)->head.stale_ns);
}

/* ranks.c */
void ranks_update(struct job_host *host, const struct section *processes);
/* NULL if there is no such rank, or it is gone. */
struct rank *rank_of_pid(const struct job_host *host, uint32_t pid);
struct rank_means {
    double running_share, moving_share;
    /* The other two leave out the longest pause, which may be a checkpoint. */
    double pause_share, cpu_ratio, packets_per_s;
};
/* Over the rank's window. Returns false if that is not full. */
bool rank_means(const struct rank *rank, struct rank_means *means);

/* tracked_qps.c. The first returns whether QPs came, went or learnt their peer's address. */
bool tracked_qps_update(struct job_host *host, const struct section *qps);
void tracked_qps_free(struct job_host *host);
uint64_t qp_identity(const struct job_host *host, const struct qp_row *qp);

/* qp_pairing.c */
void qps_pair(struct job_analysis *analysis);

/* peer_fields.c */
void forget_peers(struct job_host *host);

/* psn_balances.c */
void balances_update(struct job_host *host);
/* How many readings of the window lie within `tolerance` packets of `value`. */
unsigned balance_count_near(const struct balance *balance, uint32_t value, int32_t tolerance);
struct job_part *host_part(struct job_host *host, const char *job);

/* awaited_rank.c. A `party` of NULL means that there is no clear answer. */
struct last_party {
    const struct party *party;
    bool is_exact;        /* it rests on PSNs that count from a common start, and not on what is usual */
    double waiting_share; /* of the readings, for the median party; only for a job that moves */
};
void staircase_learn(struct job *job);
struct last_party staircase_of_silent_job(const struct job *job);
struct last_party staircase_of_moving_job(const struct job *job, double least_waiting_share);
/* Whether the balances show that no rank waits in a collective. */
bool job_is_at_rest(const struct job *job);

/* tree_turns.c */
void tree_note_slowness(struct job *job);
struct last_party tree_of_silent_job(const struct job_analysis *analysis, const struct job *job);
struct last_party tree_of_moving_job(const struct job_analysis *analysis, const struct job *job,
                                     double least_waiting_share);

/* suspect_wording.c */
struct suspect {
    const struct job_host *host;
    const struct rank *rank; /* NULL if only the host is known */
    enum confidence confidence;
};
/* The party's rank: its only one, or the one that uses clearly less CPU than the rest of its host. */
struct suspect suspect_of_party(const struct job *job, const struct party *party, enum confidence confidence);
/* "python3 (pid 41200) on gpu-017", or "gpu-017" */
struct words suspect_words(struct suspect suspect);
/* With a suspect that has no host, the finding names nobody, and goes to the job's first host. */
PRINTF_LIKE(5)
struct finding_row *raise_on_job(const struct job *job, enum finding_kind kind, enum severity severity,
                                 struct suspect suspect, const char *message, ...);
/* Adds what the suspect itself shows, beside the other ranks. */
void add_suspect_evidence(struct finding_row *finding, const struct job *job, struct suspect suspect);
/* Reorders the numbers. There must be at least one. */
double median_of(double *numbers, size_t count);

/* The rules, in the order in which they run. Each leaves a job alone if an earlier one has set `has_cause`. */
void rule_rank_lost(struct job_analysis *analysis, struct job *job);
void rule_qp_stuck(struct job_analysis *analysis);
void rule_job_silent(struct job_analysis *analysis, struct job *job);
void rule_job_straggler(struct job_analysis *analysis, struct job *job);

/* Whether the job went on moving after the rank had gone or stopped, and so did not need it. */
bool job_has_outlived(const struct job *job, const struct rank *rank);
/* NULL if no rank of it is known. */
struct job *job_named(const struct job_analysis *analysis, const char *name);
