#include "sim/job/job.h"

#include <math.h>
#include <stdlib.h>

enum { KEPT_ITERATIONS = 64, TREE_MESSAGES = 64, GRANT_WINDOW = 8 };
/* The subjects of random numbers; a host's number is added to them. */
enum { HOST_SPEED = 1 << 20, HOST_DELAY = 2 << 20, RANK_START = 3 << 20, RANK_EXIT = 4 << 20, RETRY = 5 << 20 };

static const double PACKETS_PER_S = 11.5e6; /* 400 Gb/s in packets of 4 KiB */
static const double START_S = 4, EXIT_S = 8, LAST_EXIT_S = 40, ACK_TIMEOUT_S = 1.07;

struct iteration {
    double *ready;  /* when each host enters the collective; INFINITY if it never does */
    double *latest; /* in a ring, a sparse table of the maxima of `ready`; in a tree, when each host's sum is known */
    double sleep_from_s, sleep_until_s, slept_s; /* the faulty rank's sleep in it, and before it */
    bool is_cut; /* the faulty host gets only `cut_messages` through, though it entered the collective */
    unsigned cut_messages;
};

struct sim_job {
    struct job_plan plan;
    LIST(struct job_edge) edges;
    unsigned messages, levels; /* on each edge in each iteration; of the sparse table or the tree */
    uint64_t message_packets;
    double message_s;

    struct iteration kept[KEPT_ITERATIONS];
    uint64_t iterations;
    double *finished; /* when each host leaves the last iteration */
    double first_finished_s, next_checkpoint_s;
    bool has_struck;
};

double sim_job_random(const struct job_plan *plan, uint64_t subject, uint64_t turn)
{
    return (double)(hash_mix(hash_mix(subject ^ (uint64_t)plan->seed << 32) + turn) >> 11) / (double)(1ULL << 53);
}

static unsigned log2_floor(unsigned number)
{
    return 31 - (unsigned)__builtin_clz(number);
}

static unsigned parent_of(unsigned host)
{
    return (host - 1) / 2;
}

/* When the last of `count` hosts in a row, from `first` on round the ring, is ready. */
static double ring_latest(const struct sim_job *job, const struct iteration *iteration, unsigned first, unsigned count)
{
    unsigned hosts = job->plan.hosts, level = log2_floor(count = MIN(count, hosts));
    const double *row = iteration->latest + (size_t)level * hosts;

    return fmax(row[first], row[(first + count - (1U << level)) % hosts]);
}

/* A host's message k needs message k - 1 of the host before it and, under NCCL, a free slot at the host after it. */
static double ring_send_s(const struct sim_job *job, const struct iteration *iteration, unsigned host, unsigned message)
{
    const struct job_plan *plan = &job->plan;
    unsigned hosts = plan->hosts, ahead = plan->is_nccl ? 1 + message / GRANT_WINDOW : 0;

    if (iteration->is_cut) {
        unsigned slack = (host + hosts - plan->fault_host) % hosts;
        if (plan->is_nccl)
            slack = MIN(slack, (plan->fault_host + hosts - host) % hosts * GRANT_WINDOW);
        if (message >= iteration->cut_messages + slack)
            return INFINITY;
    }
    return message * job->message_s +
           ring_latest(job, iteration, (host + hosts - message % hosts) % hosts, message + 1 + ahead);
}

static double tree_up_s(const struct sim_job *job, const struct iteration *iteration, unsigned host, unsigned message)
{
    double send_s = iteration->latest[host] + message * job->message_s;

    /* Under NCCL, the parent frees a slot when it has passed an earlier message on. */
    for (; job->plan.is_nccl && host; message -= GRANT_WINDOW) {
        host = parent_of(host);
        if (message < GRANT_WINDOW)
            return fmax(send_s, iteration->ready[host]);
        send_s = fmax(send_s, iteration->latest[host] + (message - GRANT_WINDOW) * job->message_s);
    }
    return send_s;
}

static double tree_down_s(const struct sim_job *job, const struct iteration *iteration, unsigned to, unsigned message)
{
    return iteration->latest[0] + (log2_floor(to + 1) + message) * job->message_s;
}

static double send_s(const struct sim_job *job, const struct iteration *iteration, struct job_edge edge,
                     unsigned message)
{
    return !job->plan.is_tree    ? ring_send_s(job, iteration, edge.from, message)
           : edge.to < edge.from ? tree_up_s(job, iteration, edge.from, message)
                                 : tree_down_s(job, iteration, edge.to, message);
}

/* With the fraction of the message that is on its way. */
static double messages_sent(const struct sim_job *job, const struct iteration *iteration, struct job_edge edge,
                            double seconds)
{
    unsigned begun = 0;

    for (unsigned end = job->messages; begun < end;) {
        unsigned middle = (begun + end) / 2;
        if (send_s(job, iteration, edge, middle) <= seconds)
            begun = middle + 1;
        else
            end = middle;
    }
    return begun ? begun - 1 + fmin((seconds - send_s(job, iteration, edge, begun - 1)) / job->message_s, 1) : 0;
}

static double finish_s(const struct sim_job *job, const struct iteration *iteration, unsigned host)
{
    unsigned hosts = job->plan.hosts, last = job->messages - 1;

    if (job->plan.is_tree)
        return tree_down_s(job, iteration, host, last) + job->message_s;
    return fmax(ring_send_s(job, iteration, host, last),
                ring_send_s(job, iteration, (host + hosts - 1) % hosts, last)) +
           job->message_s;
}

static void index_readiness(const struct sim_job *job, struct iteration *iteration)
{
    unsigned hosts = job->plan.hosts;
    double *latest = iteration->latest;

    for (unsigned host = 0; host < hosts; host++)
        latest[host] = iteration->ready[host];
    if (job->plan.is_tree) {
        if (iteration->is_cut)
            latest[job->plan.fault_host] = INFINITY;
        for (unsigned host = hosts - 1; host; host--)
            latest[parent_of(host)] = fmax(latest[parent_of(host)], latest[host] + job->message_s);
        return;
    }
    for (unsigned level = 1; level < job->levels; level++, latest += hosts)
        for (unsigned host = 0; host < hosts; host++)
            latest[hosts + host] = fmax(latest[host], latest[(host + (1U << (level - 1))) % hosts]);
}

static void compute(struct sim_job *job, struct iteration *iteration)
{
    const struct job_plan *plan = &job->plan;
    bool has_checkpoint = plan->checkpoint_s > 0 && job->first_finished_s >= job->next_checkpoint_s;

    for (unsigned host = 0; host < plan->hosts; host++) {
        double speed = 0.99 + 0.02 * sim_job_random(plan, HOST_SPEED + host, 0);
        double delay = -plan->jitter * log(1 - sim_job_random(plan, HOST_DELAY + host, job->iterations));
        iteration->ready[host] = job->finished[host] + plan->compute_s * (speed + delay);
        if (has_checkpoint && (!host || !plan->one_host_checkpoints))
            iteration->ready[host] += plan->checkpoint_s;
    }
    if (has_checkpoint)
        job->next_checkpoint_s = job->first_finished_s + plan->checkpoint_s + plan->checkpoint_every_s;
}

/* A fault that strikes while the host computes. */
static void delay_faulty_host(struct sim_job *job, struct iteration *iteration)
{
    const struct job_plan *plan = &job->plan;
    double *ready_s = &iteration->ready[plan->fault_host];

    iteration->sleep_from_s = iteration->sleep_until_s = 0;
    iteration->is_cut = false;
    iteration->cut_messages = 0;
    if (!plan->fault || job->has_struck || *ready_s < plan->fault_s)
        return;
    job->has_struck = plan->fault != JOB_RANK_SLOW;
    iteration->is_cut = plan->fault == JOB_BLACK_HOLE;
    if (iteration->is_cut)
        return;
    iteration->sleep_from_s = *ready_s;
    iteration->sleep_until_s = *ready_s += job->has_struck ? INFINITY : plan->slow_s;
}

/* A fault that strikes in the middle of a ring's collective. In a tree, it waits for the next iteration. */
static void cut_collective(struct sim_job *job, struct iteration *iteration)
{
    const struct job_plan *plan = &job->plan;
    bool can_cut = plan->fault == JOB_RANK_STOPPED || plan->fault == JOB_RANK_KILLED || plan->fault == JOB_BLACK_HOLE;

    if (!can_cut || plan->is_tree || job->has_struck)
        return;
    iteration->cut_messages =
        (unsigned)messages_sent(job, iteration, job->edges.items[plan->fault_host], plan->fault_s);
    job->has_struck = iteration->is_cut = iteration->cut_messages < job->messages;
}

static struct iteration *iteration_at(struct sim_job *job, uint64_t number)
{
    return &job->kept[number % KEPT_ITERATIONS];
}

static void add_iteration(struct sim_job *job)
{
    const struct job_plan *plan = &job->plan;
    const struct iteration *last = iteration_at(job, job->iterations + KEPT_ITERATIONS - 1);
    struct iteration *iteration = iteration_at(job, job->iterations);

    if (!iteration->ready) {
        iteration->ready = allocate(plan->hosts, sizeof(double));
        iteration->latest = allocate((size_t)plan->hosts * job->levels, sizeof(double));
    }
    iteration->slept_s = last->slept_s + last->sleep_until_s - last->sleep_from_s;
    compute(job, iteration);
    delay_faulty_host(job, iteration);
    index_readiness(job, iteration);
    cut_collective(job, iteration);
    job->first_finished_s = INFINITY;
    for (unsigned host = 0; host < plan->hosts; host++) {
        job->finished[host] = finish_s(job, iteration, host);
        job->first_finished_s = fmin(job->first_finished_s, job->finished[host]);
    }
    job->iterations++;
}

/* The number of the last iteration whose collective the host has entered, or else of the oldest that is kept. */
static uint64_t iteration_of(struct sim_job *job, unsigned host, double seconds)
{
    while (!job->iterations ||
           (job->first_finished_s <= seconds && !(job->plan.end_s > 0 && job->first_finished_s >= job->plan.end_s)))
        add_iteration(job);
    uint64_t number = job->iterations - 1;
    while (number && job->iterations - number < KEPT_ITERATIONS && iteration_at(job, number)->ready[host] > seconds)
        number--;
    return number;
}

static uint64_t grants_sent(struct sim_job *job, struct job_edge edge, double seconds)
{
    const struct job_plan *plan = &job->plan;
    uint64_t number = iteration_of(job, edge.to, seconds);
    const struct iteration *iteration = iteration_at(job, number);

    if (!plan->is_nccl || iteration->ready[edge.to] > seconds)
        return 0;
    unsigned received = (unsigned)messages_sent(job, iteration, edge, seconds);
    if (iteration->is_cut && edge.to == plan->fault_host)
        received = MIN(received, iteration->cut_messages);
    return number * job->messages + MIN(received + GRANT_WINDOW, job->messages);
}

struct edge_packets sim_job_packets(struct sim_job *job, size_t position, unsigned rail, double seconds)
{
    const struct job_plan *plan = &job->plan;
    struct job_edge edge = job->edges.items[position];
    struct edge_packets packets = { .grants = grants_sent(job, edge, seconds) };
    uint64_t number = iteration_of(job, edge.from, seconds);
    const struct iteration *iteration = iteration_at(job, number);
    double lost_s = seconds - fmax(plan->fault_s, iteration->ready[edge.from]);

    packets.delivered = number * job->messages * job->message_packets +
                        (uint64_t)(messages_sent(job, iteration, edge, seconds) * (double)job->message_packets);
    if (plan->fault == JOB_BLACK_HOLE && iteration->is_cut && lost_s > 0 && edge.from == plan->fault_host &&
        rail == plan->fault_rail && (!plan->is_tree || edge.to < edge.from)) {
        packets.retries = (uint64_t)(lost_s / ACK_TIMEOUT_S);
        /* A reading may catch the sender at any point of a retry. */
        packets.unacknowledged =
            job->message_packets * MIN((unsigned)(6 * sim_job_random(plan, RETRY, packets.retries)), 3) / 3;
    }
    return packets;
}

/* At the end, ranks exit one by one, and the first stays to save the result. */
static bool rank_exists(const struct sim_job *job, unsigned host, unsigned rail, double seconds)
{
    const struct job_plan *plan = &job->plan;
    double exit_s = host || rail ? EXIT_S * sim_job_random(plan, RANK_EXIT + host, rail) : LAST_EXIT_S;
    bool has_ended = plan->end_s > 0 && job->first_finished_s >= plan->end_s && seconds > job->finished[host] + exit_s;

    return !has_ended && seconds >= START_S * sim_job_random(plan, RANK_START + host, rail);
}

struct rank_status sim_job_rank(struct sim_job *job, unsigned host, unsigned rail, double seconds)
{
    const struct job_plan *plan = &job->plan;
    uint64_t number = iteration_of(job, host, seconds);
    struct rank_status rank = { .state = RANK_RUNNING, .cpu_s = seconds };

    if (!rank_exists(job, host, rail, seconds))
        return (struct rank_status){ .state = RANK_ABSENT };
    if (host != plan->fault_host || rail != plan->fault_rail || seconds < plan->fault_s)
        return rank;
    if (plan->fault == JOB_RANK_KILLED || plan->fault == JOB_RANK_STOPPED)
        return (struct rank_status){ plan->fault == JOB_RANK_KILLED ? RANK_ABSENT : RANK_STOPPED, plan->fault_s };
    if (!plan->fault_sleeps)
        return rank;
    /* The rank sleeps just before it enters a collective. */
    const struct iteration *iteration = iteration_at(job, MIN(number + 1, job->iterations - 1));
    rank.cpu_s -= iteration->slept_s + CLAMP(seconds, iteration->sleep_from_s, iteration->sleep_until_s) -
                  iteration->sleep_from_s;
    rank.state =
        seconds >= iteration->sleep_from_s && seconds < iteration->sleep_until_s ? RANK_SLEEPING : RANK_RUNNING;
    return rank;
}

struct sim_job *sim_job_create(const struct job_plan *plan)
{
    struct sim_job *job = NEW(struct sim_job);

    job->plan = *plan;
    job->levels = log2_floor(plan->hosts) + 1;
    job->messages = plan->is_tree ? TREE_MESSAGES : 2 * (plan->hosts - 1);
    job->message_s = plan->collective_s / (job->messages + (plan->is_tree ? 2 * job->levels : 0));
    /* In a tree, a port serves three edges. */
    job->message_packets = MAX((uint64_t)(job->message_s * PACKETS_PER_S / (plan->is_tree ? 3 : 1)), 1);
    job->first_finished_s = START_S;
    job->next_checkpoint_s = START_S + plan->checkpoint_every_s;
    job->finished = allocate(plan->hosts, sizeof(*job->finished));
    for (unsigned host = 0; host < plan->hosts; host++) {
        job->finished[host] = START_S;
        if (!plan->is_tree) {
            *LIST_PUSH(job->edges) = (struct job_edge){ .from = host, .to = (host + 1) % plan->hosts };
        } else if (host) {
            *LIST_PUSH(job->edges) = (struct job_edge){ .from = host, .to = parent_of(host) };
            *LIST_PUSH(job->edges) = (struct job_edge){ .from = parent_of(host), .to = host };
        }
    }
    return job;
}

void sim_job_destroy(struct sim_job *job)
{
    for (size_t i = 0; i < KEPT_ITERATIONS; i++) {
        free(job->kept[i].ready);
        free(job->kept[i].latest);
    }
    free(job->finished);
    free(job->edges.items);
    free(job);
}

const struct job_edge *sim_job_edges(const struct sim_job *job, size_t *count)
{
    *count = job->edges.count;
    return job->edges.items;
}
