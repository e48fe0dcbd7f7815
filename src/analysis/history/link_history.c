#include "analysis/history/link_history.h"

#include <math.h>
#include <string.h>

#define HOUR (3600 * SECOND)
#define SLOT (HOUR / SLOTS_AN_HOUR)
/* A link's state and its counters are read separately, so they can show one failure this far apart. */
#define SAME_FAILURE (15 * SECOND)

struct sum {
    uint64_t total;
    float per_s;
    uint8_t parts;
    bool reset;
};

static inline void add_part(struct sum *sum, const struct counter *counter)
{
    sum->total += counter->raw;
    sum->per_s += counter->raw_per_s;
    sum->parts = (uint8_t)(sum->parts + counter->known);
    sum->reset |= counter->reset;
}

static void sum_counters(const struct link_sample *sample, struct sum sums[FAULT_KIND_COUNT])
{
    const struct counter *counters = sample->link->counters;
    /* On Omni-Path these two count replays, which a healthy link makes all the time. */
    bool has_replays = sample->local && sample->local->protocol == PROTOCOL_OPA;

    for (enum link_counter which = SYMBOL_ERRORS; which <= BUFFER_OVERRUNS; which++)
        if (which != LINK_DOWNED && !(has_replays && (which == LINK_RECOVERIES || which == LINK_INTEGRITY_ERRORS)))
            add_part(&sums[FAULT_ERRORS], &counters[which]);
    if (sample->local) {
        add_part(&sums[FAULT_ERRORS], &sample->local->PORT_MORE(FEC_UNCORRECTED));
        add_part(&sums[FAULT_ERRORS], &sample->local->PORT_MORE(PHYSICAL_ERRORS));
    }
    add_part(&sums[FAULT_FLAPS], &counters[LINK_DOWNED]);
    /* Totals from two sources, or from two sets of members, cannot be compared. */
    if (sample->local && sums[FAULT_FLAPS].parts)
        sums[FAULT_FLAPS].parts += (uint8_t)(sample->local->link_downed_source + 16 * sample->local->bond_members);
    add_part(&sums[FAULT_DISCARDS], &counters[XMIT_DISCARDS]);
}

static struct sum sum_errors(const struct link *link, const struct port_row *local)
{
    struct sum sums[FAULT_KIND_COUNT] = { 0 };

    sum_counters(&(struct link_sample){ .link = link, .local = local }, sums);
    return sums[FAULT_ERRORS];
}

uint64_t link_physical_errors(const struct link *link, const struct port_row *local)
{
    return sum_errors(link, local).total;
}

bool link_lacks_error_counters(const struct port_row *port)
{
    const struct counter *counters = port->link.counters;

    if (port->protocol == PROTOCOL_IB)
        return !counters[SYMBOL_ERRORS].known || !counters[RCV_ERRORS].known || !counters[LINK_DOWNED].known;
    /* EFA has no cable, and so no such counters. */
    return port->protocol != PROTOCOL_OTHER && !sum_errors(&port->link, port).parts;
}

uint64_t link_failures_of(const struct port_row *port)
{
    uint64_t counted = port->link.counters[LINK_DOWNED].raw;

    /* The kernel counts one carrier loss for each new interface, before it has ever had a link. */
    return port->link_downed_source == GROUP_NETDEV ? counted - MIN(counted, MAX(port->bond_members, 1U)) : counted;
}

static struct fault_log *fault_log_of(struct link_history *history)
{
    return history->faults = history->faults ? history->faults : NEW(struct fault_log);
}

static size_t slots_since(uint64_t then_ns, uint64_t wall_ns)
{
    return wall_ns > then_ns ? MIN(wall_ns / SLOT - then_ns / SLOT, SLOTS_AN_HOUR) : 0;
}

static uint64_t gap_of(const struct link_history *history, const struct link_sample *sample)
{
    return history->seen_ns && sample->wall_ns > history->seen_ns ? sample->wall_ns - history->seen_ns : 0;
}

static void record_faults(struct link_history *history, enum fault_kind kind, uint64_t amount,
                          const struct link_sample *sample)
{
    if (!amount)
        return;
    struct fault_log *faults = fault_log_of(history);
    uint32_t *slots = faults->slots[kind];
    size_t aged = slots_since(faults->last_ns[kind], sample->wall_ns);
    memmove(slots + aged, slots, (SLOTS_AN_HOUR - aged) * sizeof(*slots));
    memset(slots, 0, aged * sizeof(*slots));
    /* If the last reading was more than an hour ago, only a proportional share belongs to the last hour. */
    double share = rint((double)amount * (double)HOUR / (double)MAX(gap_of(history, sample), HOUR));
    slots[0] = (uint32_t)MIN(slots[0] + share, UINT32_MAX);
    faults->last_ns[kind] = sample->wall_ns;
    if (gap_of(history, sample) <= HOUR)
        return;
    if (faults->gap_until_ns != sample->wall_ns)
        memset(faults->gap_excess, 0, sizeof(faults->gap_excess));
    faults->gap_from_ns = history->seen_ns;
    faults->gap_until_ns = sample->wall_ns;
    faults->gap_excess[kind] = (uint32_t)CLAMP((double)amount - share, 0, UINT32_MAX);
}

/* A leaky bucket, which errors fill and which drains at the tolerated rate. */
static void record_errors(struct link_history *history, uint64_t errors, bool are_rising,
                          const struct link_sample *sample)
{
    if (are_rising)
        fault_log_of(history)->rising_ns = sample->wall_ns;
    if (!errors)
        return;
    struct fault_log *faults = fault_log_of(history);
    uint64_t last_ns = faults->last_ns[FAULT_ERRORS], gap_ns = gap_of(history, sample);
    double per_ns = TOLERATED_ERRORS_AN_HOUR / (double)HOUR;
    double quiet_ns = MAX((double)(sample->wall_ns - MIN(last_ns, sample->wall_ns)) - (double)gap_ns, 0);
    double earlier = MAX((double)faults->backlog_thousandths / 1000 - quiet_ns * per_ns, 0);
    faults->errors_recur = are_rising || earlier > 0;
    faults->backlog_thousandths =
        (uint64_t)(1000 * CLAMP(earlier + (double)errors - (double)gap_ns * per_ns, 0, TOLERATED_ERRORS_AN_HOUR));
    record_faults(history, FAULT_ERRORS, errors, sample);
}

bool link_history_error_rate_is_high(const struct link_history *history, uint64_t wall_ns)
{
    const struct fault_log *faults = history->faults;

    return faults && faults->errors_recur && rint((double)faults->backlog_thousandths / 1000) >= NOTABLE_ERRORS &&
           wall_ns < faults->last_ns[FAULT_ERRORS] + SLOT;
}

void link_history_shift(struct link_history *history, uint64_t jump_ns)
{
    struct fault_log *faults = history->faults ? history->faults : &(struct fault_log){ 0 };
    uint64_t *times[] = { &history->since_ns, &history->seen_ns,    &faults->up_ns,       &faults->down_ns,
                          &faults->rising_ns, &faults->gap_from_ns, &faults->gap_until_ns };

    for (size_t i = 0; i < ARRAY_LEN(times); i++)
        *times[i] += *times[i] ? jump_ns : 0;
    for (enum fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++)
        faults->last_ns[kind] += faults->last_ns[kind] ? jump_ns : 0;
}

void link_history_reset(struct link_history *history)
{
    struct fault_log *faults = history->faults;

    if (faults)
        *faults = (struct fault_log){ .up_ns = faults->up_ns, .down_ns = faults->down_ns };
    *history = (struct link_history){
        .seen_ns = history->seen_ns, .faults = faults, .state = history->state, .is_forgotten = history->is_forgotten
    };
}

double link_history_last_hour(const struct link_history *history, enum fault_kind kind, uint64_t wall_ns)
{
    const struct fault_log *faults = history->faults;
    double amount = 0;

    for (size_t i = 0; faults && i + slots_since(faults->last_ns[kind], wall_ns) < SLOTS_AN_HOUR; i++)
        amount += faults->slots[kind][i];
    return amount;
}

struct fault_count link_history_count(const struct link_history *history, enum fault_kind kind, uint64_t wall_ns)
{
    const struct fault_log *faults = history->faults;
    struct fault_count count = { .amount = link_history_last_hour(history, kind, wall_ns) };

    if (faults && faults->gap_until_ns && slots_since(faults->gap_until_ns, wall_ns) < SLOTS_AN_HOUR) {
        count.amount += faults->gap_excess[kind];
        count.span_ns = wall_ns - MIN(faults->gap_from_ns, wall_ns);
    } else if (wall_ns >= history->since_ns && wall_ns - history->since_ns < HOUR) {
        count.span_ns = MAX(wall_ns - history->since_ns, 1);
    }
    return count;
}

static uint64_t take_increase(struct link_history *history, enum fault_kind kind, const struct sum *sum,
                              uint64_t interval_ns, struct link_change *change)
{
    uint64_t before = history->totals[kind];
    bool comparable = history->parts[kind] == sum->parts;

    if (!sum->parts)
        return 0;
    history->totals[kind] = sum->total;
    history->parts[kind] = sum->parts;
    /* With no earlier total to compare, use the rate between the source's last two readings. */
    if (!comparable) {
        change->was_reset |= sum->reset;
        return sum->per_s > 0 ? (uint64_t)CLAMP(rint(sum->per_s * to_seconds(interval_ns)), 1, 1e18) : 0;
    }
    change->was_reset |= sum->total < before;
    return sum->total > before ? sum->total - before : 0;
}

/* Counts each failure once, whether the state, the counter or both showed it. Returns the number of new ones. */
static uint64_t count_failures(struct link_history *history, uint64_t counted, struct link_change *change,
                               uint64_t wall_ns)
{
    struct fault_log *faults = fault_log_of(history);
    bool is_recent = wall_ns < faults->last_ns[FAULT_FLAPS] + SAME_FAILURE;
    uint64_t new_failures = 0;

    if (change->went_down) {
        new_failures = faults->counted != BY_COUNTER || !is_recent;
        faults->counted = new_failures ? BY_STATE : BY_BOTH;
    }
    if (counted) {
        change->flaps = counted - (faults->counted == BY_STATE);
        faults->counted = change->flaps && history->state > PORT_DOWN ? BY_COUNTER : BY_BOTH;
    }
    return new_failures + change->flaps;
}

/* A port that never had a link has no address, has counted no failure, and has carried nothing. */
static bool shows_earlier_link(const struct port_row *port)
{
    const struct counter *counters = port->link.counters;
    bool has_carried = port->bytes_source != BYTES_NETDEV &&
                       (counters[TX_BYTES].raw || counters[RX_BYTES].raw || counters[RX_PACKETS].raw);

    if (has_carried || port->lid)
        return true;
    if (ROW_HAS(port, carrier_up_count))
        return port->carrier_up_count;
    return link_failures_of(port) > 0;
}

static void follow_state(struct link_history *history, const struct link_sample *sample, struct link_change *change)
{
    const struct link *link = sample->link;

    if (!link->state)
        return;
    change->went_down = history->state > PORT_DOWN && link->state == PORT_DOWN;
    change->came_up = history->state == PORT_DOWN && link->state > PORT_DOWN;
    history->state = link->state;
    history->is_forgotten &= link->state == PORT_DOWN;
    if (change->went_down || change->came_up) {
        fault_log_of(history)->up_ns = change->went_down ? history->seen_ns : 0;
        history->faults->down_ns = change->went_down ? sample->wall_ns : 0;
    }
    if (link->state == PORT_DOWN && sample->local && !(history->faults && history->faults->down_ns) &&
        shows_earlier_link(sample->local))
        fault_log_of(history)->down_ns = sample->wall_ns;
    if (link->rate_bps > history->best_bps) {
        history->best_bps = link->rate_bps;
        history->best_lanes = link->lanes;
        history->best_speed = link->speed;
    }
}

/* Moving an interface to another namespace sets it down. If it was already there, it has really lost its link. */
static bool is_set_down(const struct link_history *history, const struct port_row *port)
{
    if (!port || port->link.state != PORT_DOWN)
        return false;
    return port->netdev_state == NETDEV_DISABLED ||
           (port->netdev_state == NETDEV_ELSEWHERE && !history->ran_elsewhere &&
            port->link.physical_state != PHYSICAL_POLLING);
}

/* Discards are never a host's own fault, so they do not count for its ports. */
static bool is_steady(const struct link_history *history, const struct link_sample *sample,
                      const struct sum sums[FAULT_KIND_COUNT])
{
    uint64_t gap_ns = gap_of(history, sample);
    bool is_same = history->state == sample->link->state;

    if (is_same && history->state == PORT_DOWN)
        return true;
    for (enum fault_kind kind = 0; kind < (sample->local ? FAULT_DISCARDS : FAULT_KIND_COUNT); kind++)
        is_same &= history->parts[kind] == sums[kind].parts && history->totals[kind] == sums[kind].total;
    return is_same && gap_ns && gap_ns <= HOUR;
}

static uint64_t take_wait(struct link_history *history, const struct counter *wait)
{
    uint64_t before = history->wait_total;

    history->wait_total = wait->known ? wait->raw : before;
    return history->wait_total - (history->wait_total >= before ? before : 0);
}

/* A narrow counter stops or is cleared while its 64-bit twin goes on, so their totals cannot be compared. */
static void follow_counter_width(struct link_history *history, const struct port_row *local)
{
    if (!local || !local->has_wide_errors)
        return;
    if (history->has_wide_errors && history->has_wide_errors != local->has_wide_errors)
        memset(history->parts, 0, sizeof(history->parts));
    history->has_wide_errors = local->has_wide_errors;
}

struct link_change link_history_advance(struct link_history *history, const struct link_sample *sample)
{
    struct sum sums[FAULT_KIND_COUNT] = { 0 };
    uint64_t increases[FAULT_KIND_COUNT];
    struct link_change change = { 0 };

    sum_counters(sample, sums);
    follow_counter_width(history, sample->local);
    change.is_steady = is_steady(history, sample, sums);
    change.gap_ns = gap_of(history, sample);
    change.waited = take_wait(history, &sample->link->counters[XMIT_WAIT]);
    follow_state(history, sample, &change);
    for (enum fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++)
        increases[kind] = take_increase(history, kind, &sums[kind], sample->interval_ns, &change);
    if (is_set_down(history, sample->local) || history->was_set_down) {
        /* The port was set down on purpose, so this is not a failure. */
    } else if (change.went_down || increases[FAULT_FLAPS]) {
        record_faults(history, FAULT_FLAPS, count_failures(history, increases[FAULT_FLAPS], &change, sample->wall_ns),
                      sample);
    } else if ((history->state >= PORT_ACTIVE || (!history->state && !sample->local)) && !change.came_up) {
        /* Errors and discards are normal while a link goes down or trains, so only steady samples count. */
        record_errors(history, increases[FAULT_ERRORS], sums[FAULT_ERRORS].per_s > 0, sample);
        record_faults(history, FAULT_DISCARDS, increases[FAULT_DISCARDS], sample);
    }
    history->was_set_down = is_set_down(history, sample->local);
    if (sample->local && history->state > PORT_DOWN)
        history->ran_elsewhere = sample->local->netdev_state == NETDEV_ELSEWHERE;
    if (!history->since_ns)
        history->since_ns = sample->wall_ns - MIN(sample->interval_ns, sample->wall_ns);
    history->seen_ns = sample->wall_ns;
    return change;
}
