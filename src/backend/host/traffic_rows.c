/* Turns the accounts into rows of QPs and processes. */
#include "backend/host/traffic_state.h"

struct section *traffic_qp_rows(const struct process_traffic *traffic)
{
    const struct qp_accounts *accounts = &traffic->now;
    struct section *qps = section_create(TABLE_QPS, accounts->qps->count);

    for (size_t row = 0; row < accounts->qps->count; row++) {
        const struct followed_qp *followed = accounts_followed(accounts, row);
        struct qp_row qp = accounts_latest(accounts, row);
        const struct process_sample *owner = process_states_find(&traffic->states, qp.pid);
        if (!(followed && followed->is_gone) && !(owner && owner->has_ended))
            section_add_copy(qps, &qp);
    }
    return qps;
}

static bool is_within(uint64_t time_ns, uint64_t now_ns, uint64_t span_ns)
{
    return time_ns && now_ns - MIN(time_ns, now_ns) <= span_ns;
}

/*
 * A moving QP without a recent rate counts as the mean of the others, and one never compared as the mean of all. Rates
 * from earlier intervals tell only a share of the device's traffic, which is then taken of `present`, if that is given.
 */
static void estimate_rates(const struct qp_accounts *accounts, struct account *account,
                           const struct device_load *present, uint64_t now_ns, uint64_t recent_ns)
{
    struct account_history *history = &account->history;
    size_t live = account->rows.count - account->gone, moving = 0, rated = 0;
    double sum[DIRECTION_COUNT] = { 0 }, device_sum[DIRECTION_COUNT] = { 0 };

    if (present && device_load_is_silent(present)) {
        history->packets_per_s[SENT] = history->packets_per_s[RECEIVED] = 0;
        history->rate_ns = now_ns;
        return;
    }
    LIST_EACH (position, account->moving) {
        const struct followed_qp *qp = &accounts->followed.items[*position];
        moving += !qp->is_gone;
        if (qp->is_gone || !is_within(qp->rate_ns, now_ns, recent_ns))
            continue;
        rated++;
        EACH_DIRECTION (way) {
            sum[way] += qp->packets_per_s[way];
            device_sum[way] += qp->device_packets_per_s[way];
        }
    }
    if (live && (live == account->unread || (moving && !rated) || !is_within(history->read_ns, now_ns, recent_ns)))
        return;
    double scale = rated ? (double)moving / (double)rated * (double)live / (double)(live - account->unread) : 0;
    EACH_DIRECTION (way) {
        double growth =
            present && device_sum[way] > 0 ? present->packets_per_s[way] * (double)rated / device_sum[way] : 1;
        history->packets_per_s[way] = sum[way] * scale * growth;
    }
    history->rate_ns = now_ns;
}

static uint32_t count_active(const struct qp_accounts *accounts, const struct account *account)
{
    uint32_t active = account->others_active;

    LIST_EACH (position, account->moving) {
        const struct followed_qp *qp = &accounts->followed.items[*position];
        active += !qp->is_gone && qp->activity == QP_ACTIVE;
    }
    return active;
}

static void add_account(struct process_row *row, const struct qp_accounts *accounts, struct account *account,
                        const struct source_poll *poll, const struct device_load *load, uint64_t now_ns)
{
    struct account_history *history = &account->history;
    uint64_t last_interval_ns = 3 * poll->interval_ns / 2;

    if (account->has_activity)
        ROW_SET(row, held.qps_active, account->is_skipped ? 0 : count_active(accounts, account));
    if (!account->has_connections)
        return;
    if (account->rated >= account->rows.count - account->gone) {
        history->complete_ns = now_ns;
        account->rated = 0;
    }
    row->traffic_basis =
        is_within(history->complete_ns, now_ns, poll->interval_ns / 2) ? TRAFFIC_EVERY_QP : TRAFFIC_SAMPLED;
    estimate_rates(accounts, account, row->traffic_basis == TRAFFIC_SAMPLED && load->has_packets ? load : NULL, now_ns,
                   recent_span_ns(poll));
    if (is_within(history->rate_ns, now_ns, poll->thorough ? 0 : last_interval_ns)) {
        ROW_SET(row, traffic.tx_packets_per_s, (float)history->packets_per_s[SENT]);
        ROW_SET(row, traffic.rx_packets_per_s, (float)history->packets_per_s[RECEIVED]);
    }
    ROW_SET(row, tx_packets, history->packets[SENT]);
    ROW_SET(row, rx_packets, history->packets[RECEIVED]);
    ROW_SET(row, counted_since, history->counted_since);
}

struct section *traffic_process_rows(struct process_traffic *traffic, const struct source_poll *poll,
                                     const struct device_loads *loads)
{
    struct section *processes = section_create(TABLE_PROCESSES, traffic->processes->count);
    uint64_t now_ns = poll_now(poll);
    struct row stamp;

    row_stamp(&stamp, now_ns, poll->interval_ns);
    SECTION_EACH (const struct process_row, dumped, traffic->processes) {
        const struct process_sample *sample = process_states_find(&traffic->states, dumped->pid);
        if (sample && sample->has_ended)
            continue;
        struct process_row *row = section_add_copy(processes, dumped);
        struct account *account = accounts_of_process(&traffic->now, row);
        if (account)
            add_account(row, &traffic->now, account, poll, device_load_find(loads, row->device), now_ns);
        if (sample && is_within(sample->read_ns, now_ns, recent_span_ns(poll))) {
            row->state = sample->state;
            if (sample->has_cpu)
                ROW_SET(row, cpu_ratio, sample->cpu_ratio);
        }
        /* Its rates are now those of an interval, and must not outlast one if the reads between dumps stop. */
        if (poll->wanted & TABLE(SAMPLED_QPS) && !poll->thorough && row->head.stale_ns > now_ns) {
            row->head.read_ns = MAX(row->head.read_ns, traffic->sampled_ns);
            row->head.stale_ns = MIN(row->head.stale_ns, stamp.stale_ns);
        }
    }
    return processes;
}
