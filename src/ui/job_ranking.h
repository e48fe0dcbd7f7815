/* Who is using the network: processes added up by job, or by name if they have no job, busiest first. */
#pragma once

#include "model/object_rows.h"

/* Ways to tell how busy a job is, best first. Jobs are ranked by the best that shows any traffic. */
enum job_measure { MEASURE_BITS, MEASURE_PACKETS, MEASURE_ACTIVE_QPS, MEASURE_QPS, MEASURE_COUNT };

struct job_activity {
    const char *job, *user, *comm; /* the last two are those of its process with most QPs */
    const char *pod;
    uint32_t pid; /* 0 if it has several processes, or is the kernel */
    uint32_t processes, failed_qps, most_qps;
    uint64_t mr_bytes;
    double amounts[MEASURE_COUNT]; /* NAN if unknown */
    uint8_t owner;
    bool is_unaccounted; /* it stands for the traffic of no visible QP */
    bool lacks_rates;
};

/* Zeroed means empty. */
struct job_ranking {
    LIST(struct job_activity) jobs;
    enum job_measure measure;
    const struct section *processes; /* that it was made from */
    uint64_t read_ns;
    bool stale;
};

/* Ranks the jobs on one device, or for NULL on all. It does nothing until the snapshot has new rows. */
void job_ranking_update(struct job_ranking *ranking, const struct snapshot *snapshot, const char *device);
/* It takes a struct job_ranking, in the form that a view's free_state has. */
void job_ranking_free(void *ranking);
/* What a process sends and receives together, by the first two measures. NAN if that is unknown. */
double process_amount(const struct process_row *process, enum job_measure measure);
/* The traffic that no visible QP accounts for, likewise, on one device or for NULL on all. */
double unaccounted_amount(const struct snapshot *snapshot, const char *device, enum job_measure measure);
bool job_includes(const struct job_activity *job, const struct process_row *process);
