/* Adds up what each process's QPs have sent and received, over dumps and single readings. */
#include "backend/host/traffic_state.h"

#include <math.h>
#include <stdlib.h>

/* Over a shorter span than the first, a rate is unsteady, so an earlier one is kept. Under the second, it is noise. */
#define STEADY_SPAN (400 * MILLISECOND)
#define SHORTEST_SPAN (40 * MILLISECOND)
/* With more packets than this, the port and the QPs cannot be compared closely enough to rule out one wrap. */
#define MAX_PACKETS_TO_COMPARE (8.0 * PSN_RANGE)

static uint64_t owner_key(const char *device, uint32_t pid, const char *comm)
{
    return hash_mix((uintptr_t)device) ^ (pid ? pid : (uintptr_t)comm);
}

static struct account *account_with_key(const struct qp_accounts *accounts, uint64_t key)
{
    uint32_t at = map_get(&accounts->account_by_owner, key);
    return at < accounts->accounts.count ? &accounts->accounts.items[at] : NULL;
}

struct account *accounts_of_process(const struct qp_accounts *accounts, const struct process_row *process)
{
    return account_with_key(accounts, owner_key(process->device, process->pid, process->comm));
}

static const struct device_rows *rows_of_device(const struct qp_accounts *accounts, const char *device)
{
    static const struct device_rows none;
    uint32_t at = map_get(&accounts->device_by_name, (uintptr_t)device);

    return at < accounts->devices.count ? &accounts->devices.items[at] : &none;
}

struct followed_qp *accounts_followed(const struct qp_accounts *accounts, size_t row)
{
    uint32_t at = map_get(&accounts->followed_by_row, row);
    return at < accounts->followed.count ? &accounts->followed.items[at] : NULL;
}

struct qp_row accounts_latest(const struct qp_accounts *accounts, size_t row)
{
    struct qp_row qp = *(const struct qp_row *)section_row(accounts->qps, row);
    const struct followed_qp *followed = accounts_followed(accounts, row);

    if (!followed || followed->read_ns == qp.head.read_ns)
        return qp;
    qp_copy_progress(&qp, &(struct qp_row){ .activity = followed->activity });
    qp.head.read_ns = followed->read_ns;
    qp.state = followed->state;
    qp.sq_psn = followed->sq_psn;
    qp.rq_psn = followed->rq_psn;
    qp.highest_sq_psn = followed->highest_sq_psn;
    if (followed->rate_ns + STEADY_SPAN >= followed->read_ns && followed->rate_ns) {
        ROW_SET(&qp, tx_packets_per_s, followed->packets_per_s[SENT]);
        ROW_SET(&qp, rx_packets_per_s, followed->packets_per_s[RECEIVED]);
        ROW_SET(&qp, packets_per_s, qp.tx_packets_per_s + qp.rx_packets_per_s);
    }
    return qp;
}

static struct followed_qp *follow(struct qp_accounts *accounts, size_t row, struct account *account)
{
    struct followed_qp *followed = accounts_followed(accounts, row);

    if (followed)
        return followed;
    map_put(&accounts->followed_by_row, row, accounts->followed.count);
    followed = LIST_PUSH(accounts->followed);
    *followed = (struct followed_qp){ .row = (uint32_t)row, .account = (uint32_t)(account - accounts->accounts.items) };
    return followed;
}

static void note_reading(struct qp_accounts *accounts, struct followed_qp *followed, const struct qp_row *qp,
                         const struct device_load *load, bool has_recent_rate)
{
    followed->read_ns = qp->head.read_ns;
    followed->state = qp->state;
    followed->activity = qp->activity;
    followed->sq_psn = qp->sq_psn;
    followed->rq_psn = qp->rq_psn;
    followed->highest_sq_psn = qp->highest_sq_psn;
    if (has_recent_rate) {
        followed->rate_ns = qp->head.read_ns;
        followed->packets_per_s[SENT] = qp->tx_packets_per_s;
        followed->packets_per_s[RECEIVED] = qp->rx_packets_per_s;
        EACH_DIRECTION (way)
            followed->device_packets_per_s[way] = (float)load->packets_per_s[way];
    }
    if (qp->activity > QP_IDLE && !followed->has_moved) {
        followed->has_moved = true;
        *LIST_PUSH(accounts->accounts.items[followed->account].moving) =
            (uint32_t)(followed - accounts->followed.items);
    }
}

/* What is needed to compare two readings of the QPs of one device. */
struct comparison {
    const struct source_poll *poll;
    const struct device_load *load;
    const struct device_rows *dumped; /* the dump that the earlier readings are from, or follow */
    double explained;                 /* packets that the device's PSNs are known to account for */
    uint64_t wall_ns;
};

static struct packet_bound bound_over(const struct comparison *comparison, uint64_t span_ns)
{
    const struct device_load *load = comparison->load;
    double carried = device_load_packets_in(load, span_ns);

    /* The port's present rate says little about a long span, but its totals since the dump do. */
    if (span_ns > recent_span_ns(comparison->poll)) {
        bool has_totals = comparison->dumped->packets && load->packets >= comparison->dumped->packets;
        carried = has_totals ? (double)(load->packets - comparison->dumped->packets) +
                                   device_load_packets_in(load, comparison->poll->interval_ns)
                             : NAN;
    }
    return (struct packet_bound){ .carried = carried,
                                  .unexplained =
                                      carried - (carried < MAX_PACKETS_TO_COMPARE ? comparison->explained : 0) };
}

/* Sets the QP's progress, and adds it to the account. Returns whether the QP has a rate that is of the present. */
static bool compare(const struct comparison *comparison, struct account *account, struct qp_row *qp,
                    const struct qp_row *before)
{
    struct account_history *history = &account->history;
    uint64_t half_interval_ns = comparison->poll->interval_ns / 2;
    uint64_t span_ns = qp->head.read_ns > before->head.read_ns ? qp->head.read_ns - before->head.read_ns : 0;

    if (span_ns < MAX(MIN(SHORTEST_SPAN, half_interval_ns / 4), 1)) {
        qp->head.read_ns = before->head.read_ns;
        qp->sq_psn = before->sq_psn;
        qp->rq_psn = before->rq_psn;
        qp->highest_sq_psn = before->highest_sq_psn;
        qp_copy_progress(qp, before);
        return ROW_HAS(qp, packets_per_s);
    }
    struct qp_step step = qp_advance(qp, before, bound_over(comparison, span_ns));
    if (span_ns < MIN(STEADY_SPAN, half_interval_ns) && ROW_HAS(before, packets_per_s))
        qp_copy_progress(qp, before);
    if (!qp_is_measurable(qp))
        return ROW_HAS(qp, packets_per_s);
    EACH_DIRECTION (way)
        history->packets[way] = step.is_counted ? history->packets[way] + step.packets[way] : 0;
    if (!step.is_counted)
        history->counted_since = comparison->wall_ns;
    history->read_ns = MAX(history->read_ns, qp->head.read_ns);
    return ROW_HAS(qp, packets_per_s) && (qp->activity != QP_ACTIVE || span_ns <= recent_span_ns(comparison->poll));
}

static void count_rated(struct account *account, const struct source_poll *poll, uint64_t span_ns)
{
    if (poll->thorough || span_ns <= 5 * poll->interval_ns / 2)
        account->rated++;
}

/* The work of taking in one dump. */
struct intake {
    struct qp_accounts *accounts;
    const struct qp_accounts *before;
    struct map started_by_pid;
    const struct section *processes;
    struct comparison comparison;
    size_t earlier; /* how far the walk through the device's earlier rows has come */
};

static struct account *open_account(struct intake *intake, const struct qp_row *qp)
{
    struct qp_accounts *accounts = intake->accounts;
    uint64_t key = owner_key(qp->device, qp->pid, qp->comm);
    struct account *account = account_with_key(accounts, key);

    if (account)
        return account;
    map_put(&accounts->account_by_owner, key, accounts->accounts.count);
    account = LIST_PUSH(accounts->accounts);
    uint32_t at = map_get(&intake->started_by_pid, qp->pid);
    account->device = qp->device;
    if (at != MAP_MISSING)
        account->started_ticks = ((const struct process_row *)section_row(intake->processes, at))->started_ticks;
    const struct account *earlier = account_with_key(intake->before, key);
    if (earlier &&
        (earlier->started_ticks == account->started_ticks || !earlier->started_ticks || !account->started_ticks))
        account->history = earlier->history;
    else
        account->history.counted_since = intake->comparison.wall_ns;
    return account;
}

/* Finds the latest earlier reading of the QP. A device's QPs must be asked for in order. */
static bool find_earlier(struct intake *intake, const struct qp_row *qp, struct qp_row *before)
{
    const struct device_rows *dumped = intake->comparison.dumped;

    while (intake->earlier < dumped->end && qp_key(section_row(intake->before->qps, intake->earlier)) < qp_key(qp))
        intake->earlier++;
    if (intake->earlier >= dumped->end || qp_key(section_row(intake->before->qps, intake->earlier)) != qp_key(qp))
        return false;
    *before = accounts_latest(intake->before, intake->earlier);
    return qp_continues(qp, before);
}

/* If the PSNs of all QPs add up to what the port carried, none of them has wrapped. */
static double packets_explained(struct intake *intake, const struct qp_row *first, const struct qp_row *end)
{
    const struct device_load *load = intake->comparison.load;
    double packets[DIRECTION_COUNT] = { 0 }, unexplained = 0;
    uint64_t span_ns = 0;
    struct qp_row before;

    for (const struct qp_row *qp = first; qp < end; qp++) {
        if (!qp_is_measurable(qp) || !find_earlier(intake, qp, &before) || qp->state != before.state)
            continue;
        struct qp_step step = qp_psn_distance(qp, &before, true);
        span_ns = MAX(span_ns, qp->head.read_ns - MIN(before.head.read_ns, qp->head.read_ns));
        EACH_DIRECTION (way)
            packets[way] += step.packets[way];
    }
    EACH_DIRECTION (way)
        unexplained = MAX(unexplained, fabs(load->packets_per_s[way] * to_seconds(span_ns) - packets[way]));
    return load->has_packets ? MAX(device_load_packets_in(load, span_ns) - unexplained, 0) : 0;
}

static void take_dumped_qp(struct intake *intake, struct qp_row *qp, size_t row)
{
    struct qp_accounts *accounts = intake->accounts;
    struct account *account = open_account(intake, qp);
    struct qp_row before;
    bool continues = find_earlier(intake, qp, &before);
    bool has_rate = continues && compare(&intake->comparison, account, qp, &before);

    account->has_activity |= qp->activity != 0;
    account->has_connections |= ROW_HAS(qp, highest_sq_psn);
    if (!qp_is_measurable(qp)) {
        account->others_active += qp->activity == QP_ACTIVE;
        return;
    }
    *LIST_PUSH(account->rows) = (uint32_t)row;
    accounts->measurable++;
    account->unread += !qp->activity;
    accounts->lacks_rates |= qp->activity && !has_rate;
    if (has_rate)
        count_rated(account, intake->comparison.poll, qp->head.read_ns - before.head.read_ns);
    const struct followed_qp *earlier = continues ? accounts_followed(intake->before, intake->earlier) : NULL;
    if (qp->activity <= QP_IDLE)
        return;
    struct followed_qp *followed = follow(accounts, row, account);
    if (earlier) {
        followed->rate_ns = earlier->rate_ns;
        EACH_DIRECTION (way) {
            followed->packets_per_s[way] = earlier->packets_per_s[way];
            followed->device_packets_per_s[way] = earlier->device_packets_per_s[way];
        }
    }
    note_reading(accounts, followed, qp, intake->comparison.load, has_rate);
}

static void take_device(struct intake *intake, struct section *qps, struct device_rows *rows,
                        const struct device_loads *loads)
{
    struct comparison *comparison = &intake->comparison;
    struct qp_row *first = section_row(qps, rows->first), *end = first + (rows->end - rows->first);

    comparison->load = device_load_find(loads, rows->device);
    comparison->dumped = rows_of_device(intake->before, rows->device);
    intake->earlier = comparison->dumped->first;
    /* Only in an export are the port and all QPs read over the same span. */
    comparison->explained = comparison->poll->thorough ? packets_explained(intake, first, end) : 0;
    intake->earlier = comparison->dumped->first;
    for (struct qp_row *qp = first; qp < end; qp++)
        take_dumped_qp(intake, qp, rows->first + (size_t)(qp - first));

    uint64_t read_ns = MIN(first->head.read_ns, comparison->load->head.read_ns);
    double since_read = 2 * device_load_packets_in(comparison->load, comparison->load->head.read_ns - read_ns);
    rows->packets = comparison->load->packets;
    rows->packets -= isnan(since_read) ? 0 : MIN((uint64_t)since_read, rows->packets);
    /* An idle port's total may really be 0. */
    rows->packets = comparison->load->device ? MAX(rows->packets, 1) : 0;
}

void accounts_from_dump(struct qp_accounts *accounts, const struct qp_accounts *before, struct section *qps,
                        const struct section *processes, const struct source_poll *poll,
                        const struct device_loads *loads)
{
    struct intake intake = { .accounts = accounts,
                             .before = before,
                             .processes = processes,
                             .comparison = { .poll = poll, .wall_ns = io_wall(poll->backend->io) } };

    *accounts = (struct qp_accounts){ .qps = section_hold(qps) };
    for (size_t i = 0; i < section_count(processes); i++)
        map_put(&intake.started_by_pid, ((const struct process_row *)section_row(processes, i))->pid, i);
    for (size_t row = 0; row < section_count(qps); row++) {
        const char *device = ((const struct qp_row *)section_row(qps, row))->device;
        if (!row || accounts->devices.items[accounts->devices.count - 1].device != device) {
            map_put(&accounts->device_by_name, (uintptr_t)device, accounts->devices.count);
            *LIST_PUSH(accounts->devices) = (struct device_rows){ .device = device, .first = row };
        }
        accounts->devices.items[accounts->devices.count - 1].end = row + 1;
    }
    LIST_EACH (rows, accounts->devices)
        take_device(&intake, qps, rows, loads);
    map_clear(&intake.started_by_pid);
}

static int compare_keys(const void *first, const void *second)
{
    return COMPARE(qp_key(first), qp_key(second));
}

void accounts_take_reading(struct qp_accounts *accounts, const struct qp_row *reading, const struct source_poll *poll,
                           const struct device_loads *loads, position_list *unrated)
{
    const struct device_rows *rows = rows_of_device(accounts, reading->device);
    const struct qp_row *dumped = rows->end ? bsearch(reading, section_row(accounts->qps, rows->first),
                                                      rows->end - rows->first, sizeof(*dumped), compare_keys)
                                            : NULL;
    if (!dumped || !qp_is_measurable(dumped))
        return;
    size_t row = (size_t)(dumped - (const struct qp_row *)accounts->qps->rows);
    struct qp_row qp = *reading, before = accounts_latest(accounts, row);
    struct account *account = account_with_key(accounts, owner_key(dumped->device, dumped->pid, dumped->comm));
    const struct followed_qp *known = accounts_followed(accounts, row);
    if (qp.head.read_ns <= before.head.read_ns || (known && known->is_gone))
        return;

    struct comparison comparison = {
        .poll = poll, .load = device_load_find(loads, qp.device), .dumped = rows, .wall_ns = io_wall(poll->backend->io)
    };
    struct followed_qp *followed = follow(accounts, row, account);
    if (!ROW_HAS(&qp, state) || !qp_continues(&qp, &before)) {
        account->unread -= !before.activity;
        account->gone++;
        followed->is_gone = true;
        followed->read_ns = qp.head.read_ns;
        return;
    }
    bool has_rate = compare(&comparison, account, &qp, &before);
    note_reading(accounts, followed, &qp, comparison.load, has_rate);
    account->unread -= !before.activity && qp.activity;
    account->has_activity |= qp.activity != 0;
    if (has_rate)
        count_rated(account, poll, qp.head.read_ns - before.head.read_ns);
    else if (qp.activity)
        *LIST_PUSH(*unrated) = (uint32_t)row;
}

void accounts_free(struct qp_accounts *accounts)
{
    LIST_EACH (account, accounts->accounts) {
        free(account->rows.items);
        free(account->moving.items);
    }
    section_release(accounts->qps);
    free(accounts->devices.items);
    free(accounts->accounts.items);
    free(accounts->followed.items);
    map_clear(&accounts->device_by_name);
    map_clear(&accounts->account_by_owner);
    map_clear(&accounts->followed_by_row);
}
