#include "backend/host/traffic_bytes.h"
#include "backend/host/traffic_state.h"

#include <stdlib.h>

/* Each read is a firmware command. These are the budgets for the whole host. */
enum { READS_PER_S = 64, READS_PER_S_FOR_ONE_JOB = 1024, MAX_READS_AT_ONCE = 1024 };
/* A longer list of QPs costs too much to publish at every interval, unless it is that of one job. */
enum { MAX_QPS_REPUBLISHED = 2048 };

struct process_traffic *traffic_create(void)
{
    struct process_traffic *traffic = NEW(struct process_traffic);
    pthread_mutex_init(&traffic->lock, NULL);
    return traffic;
}

void traffic_destroy(struct process_traffic *traffic)
{
    accounts_free(&traffic->now);
    section_release(traffic->processes);
    process_states_free(&traffic->states);
    free(traffic->planned.items);
    free(traffic->unrated.items);
    pthread_mutex_destroy(&traffic->lock);
    free(traffic);
}

/* If `of_this_interval`, the ports are being read at this same moment, so it waits briefly for them. */
static struct device_loads read_loads(const struct source_poll *poll, bool of_this_interval)
{
    bool expected = of_this_interval && poll->wanted & TABLE(PORTS) && poll->interval_ns;
    uint64_t since_ns = poll->started_ns - MIN(poll->interval_ns / 2, poll->started_ns);
    const struct section *ports =
        store_await(poll->backend->store, TABLE_PORTS, expected ? since_ns : 0, 200 * MILLISECOND);
    struct device_loads loads = device_loads_of(ports, poll->thorough ? poll->started_ns : poll_now(poll));

    section_release(ports);
    return loads;
}

static void publish(const struct source_poll *poll, enum table_id table, const struct section *section)
{
    if (poll->wanted & TABLE_BIT(table))
        store_publish(poll->backend->store, table, section);
    else
        section_release(section);
}

bool traffic_lists_qps(const struct source_poll *poll, const struct section *qps)
{
    return poll->wanted & TABLE(QPS) || (poll->demand.follow_ups && qps && qps->count <= MAX_QPS_REPUBLISHED);
}

static void publish_processes(struct process_traffic *traffic, const struct source_poll *poll,
                              const struct device_loads *loads)
{
    struct section *processes = traffic->processes ? traffic_process_rows(traffic, poll, loads) : NULL;
    bool has_every_qp = traffic->now.qps && !poll->demand.job;

    publish(poll, TABLE_UNACCOUNTED, processes ? traffic_share_bytes(processes, loads, has_every_qp) : NULL);
    publish(poll, TABLE_JOBS, processes ? jobs_of_processes(processes) : NULL);
    publish(poll, TABLE_PROCESSES, processes);
}

void traffic_take_dump(const struct source_poll *poll, struct section *qps, const struct section *processes)
{
    struct process_traffic *traffic = poll->backend->traffic;
    struct device_loads loads = read_loads(poll, poll->finish_ns && !poll->demand.only_for_verdict);

    pthread_mutex_lock(&traffic->lock);
    struct qp_accounts before = traffic->now;
    accounts_from_dump(&traffic->now, &before, qps, processes, poll, &loads);
    accounts_free(&before);
    /* These were positions in the last dump. */
    traffic->planned.count = traffic->unrated.count = 0;
    traffic->dump_period_ns = poll->period_ns;
    section_replace(&traffic->processes, section_hold(processes));
    process_states_read(&traffic->states, poll, processes);
    if (traffic_lists_qps(poll, qps))
        store_publish(poll->backend->store, TABLE_QPS, section_hold(qps));
    publish_processes(traffic, poll, &loads);
    pthread_mutex_unlock(&traffic->lock);
    device_loads_free(&loads);
}

bool traffic_plan_reads(const struct source_poll *poll)
{
    struct process_traffic *traffic = poll->backend->traffic;
    double per_s = poll->demand.job ? READS_PER_S_FOR_ONE_JOB : READS_PER_S;
    size_t budget = (size_t)CLAMP(per_s * to_seconds(poll->interval_ns), 1, MAX_READS_AT_ONCE);
    struct device_loads loads = read_loads(poll, true);

    pthread_mutex_lock(&traffic->lock);
    bool dumps_suffice = traffic->dump_period_ns <= poll->interval_ns && !traffic->now.lacks_rates;
    /* If QPs must take turns, none is spent on a device that carries nothing. */
    LIST_EACH (account, traffic->now.accounts) {
        account->rated = 0;
        account->is_skipped = traffic->now.measurable > budget && !poll->demand.job &&
                              device_load_is_silent(device_load_find(&loads, account->device));
    }
    rotation_choose(traffic, dumps_suffice ? 0 : budget - MIN(traffic->overspent, budget / 2));
    traffic->overspent = 0;
    bool any = traffic->planned.count;
    pthread_mutex_unlock(&traffic->lock);
    device_loads_free(&loads);
    return any;
}

bool traffic_plan_second_reads(const struct source_poll *poll)
{
    struct process_traffic *traffic = poll->backend->traffic;
    struct device_loads loads = read_loads(poll, false);
    size_t kept = 0;

    pthread_mutex_lock(&traffic->lock);
    traffic->planned.count = 0;
    LIST_EACH (row, traffic->unrated) {
        const struct qp_row *qp = section_row(traffic->now.qps, *row);
        if (device_load_packets_in(device_load_find(&loads, qp->device), poll->interval_ns) >= MAX_PACKETS_WITHOUT_WRAP)
            *LIST_PUSH(traffic->planned) = *row;
        else
            traffic->unrated.items[kept++] = *row;
    }
    traffic->unrated.count = kept;
    bool any = (traffic->overspent = traffic->planned.count);
    pthread_mutex_unlock(&traffic->lock);
    device_loads_free(&loads);
    return any;
}

void traffic_planned_reads(struct backend *backend, const char *device, watched_qp_list *list)
{
    struct process_traffic *traffic = backend->traffic;

    pthread_mutex_lock(&traffic->lock);
    LIST_EACH (row, traffic->planned) {
        const struct qp_row *qp = section_row(traffic->now.qps, *row);
        if (qp->device == device)
            *LIST_PUSH(*list) = (struct watched_qp){ .device = device, .key = qp_key(qp), .port = qp->port };
    }
    pthread_mutex_unlock(&traffic->lock);
}

void traffic_take_reads(const struct source_poll *poll, const struct section *qps)
{
    struct process_traffic *traffic = poll->backend->traffic;
    struct device_loads loads = read_loads(poll, false);

    pthread_mutex_lock(&traffic->lock);
    struct qp_accounts *accounts = &traffic->now;
    SECTION_EACH (const struct qp_row, qp, qps)
        accounts_take_reading(accounts, qp, poll, &loads, &traffic->unrated);
    /* A dump at every interval publishes all this itself. */
    if (traffic->processes && (section_count(qps) || traffic->dump_period_ns > poll->interval_ns)) {
        traffic->sampled_ns = poll_now(poll);
        process_states_read(&traffic->states, poll, traffic->processes);
        publish_processes(traffic, poll, &loads);
    }
    if (section_count(qps) && accounts->qps && traffic_lists_qps(poll, accounts->qps) &&
        (accounts->qps->count <= MAX_QPS_REPUBLISHED || poll->demand.job))
        store_publish(poll->backend->store, TABLE_QPS, traffic_qp_rows(traffic));
    pthread_mutex_unlock(&traffic->lock);
    device_loads_free(&loads);
}
