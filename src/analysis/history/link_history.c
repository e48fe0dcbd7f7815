#include "analysis/history/link_history.h"

#include <math.h>
#include <string.h>

#define HOUR (3600 * SECOND)
#define SLOT (HOUR / SLOTS_AN_HOUR)
/* A link's state and its counters are read apart, so one failure can show in them this far apart. */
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

static void take_sums(const struct sighting *sighting, struct sum sums[GAUGE_COUNT])
{
    const struct counter *counters = sighting->link->counters;
    /* On Omni-Path these two count replays, which a healthy link makes all the time. */
    bool has_replays = sighting->local && sighting->local->protocol == PROTOCOL_OPA;

    for (enum link_counter which = SYMBOL_ERRORS; which <= BUFFER_OVERRUNS; which++)
        if (which != LINK_DOWNED && !(has_replays && (which == LINK_RECOVERIES || which == LINK_INTEGRITY_ERRORS)))
            add_part(&sums[GAUGE_ERRORS], &counters[which]);
    if (sighting->local) {
        add_part(&sums[GAUGE_ERRORS], &sighting->local->PORT_MORE(FEC_UNCORRECTED));
        add_part(&sums[GAUGE_ERRORS], &sighting->local->PORT_MORE(PHYSICAL_ERRORS));
    }
    add_part(&sums[GAUGE_FLAPS], &counters[LINK_DOWNED]);
    /* Totals from two sources, or from two sets of members, cannot be compared. */
    if (sighting->local && sums[GAUGE_FLAPS].parts)
        sums[GAUGE_FLAPS].parts += (uint8_t)(sighting->local->link_downed_source + 16 * sighting->local->bond_members);
    add_part(&sums[GAUGE_DISCARDS], &counters[XMIT_DISCARDS]);
}

static struct sum sum_errors(const struct link *link, const struct port_row *local)
{
    struct sum sums[GAUGE_COUNT] = { 0 };

    take_sums(&(struct sighting){ .link = link, .local = local }, sums);
    return sums[GAUGE_ERRORS];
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

    /* Each interface starts by losing a carrier that it never had. */
    return port->link_downed_source == GROUP_NETDEV ? counted - MIN(counted, MAX(port->bond_members, 1U)) : counted;
}

static struct troubles *troubles_of(struct link_history *history)
{
    return history->troubles = history->troubles ? history->troubles : NEW(struct troubles);
}

static size_t slots_since(uint64_t then_ns, uint64_t wall_ns)
{
    return wall_ns > then_ns ? MIN(wall_ns / SLOT - then_ns / SLOT, SLOTS_AN_HOUR) : 0;
}

static uint64_t gap_of(const struct link_history *history, const struct sighting *sighting)
{
    return history->seen_ns && sighting->wall_ns > history->seen_ns ? sighting->wall_ns - history->seen_ns : 0;
}

static void record(struct link_history *history, enum gauge gauge, uint64_t amount, const struct sighting *sighting)
{
    if (!amount)
        return;
    struct troubles *troubles = troubles_of(history);
    uint32_t *slots = troubles->slots[gauge];
    size_t aged = slots_since(troubles->last_ns[gauge], sighting->wall_ns);
    memmove(slots + aged, slots, (SLOTS_AN_HOUR - aged) * sizeof(*slots));
    memset(slots, 0, aged * sizeof(*slots));
    /* Of what gathered over a day, only an hour's share belongs to the last hour. */
    double share = rint((double)amount * (double)HOUR / (double)MAX(gap_of(history, sighting), HOUR));
    slots[0] = (uint32_t)MIN(slots[0] + share, UINT32_MAX);
    troubles->last_ns[gauge] = sighting->wall_ns;
    if (gap_of(history, sighting) <= HOUR)
        return;
    if (troubles->gap_until_ns != sighting->wall_ns)
        memset(troubles->gap_excess, 0, sizeof(troubles->gap_excess));
    troubles->gap_from_ns = history->seen_ns;
    troubles->gap_until_ns = sighting->wall_ns;
    troubles->gap_excess[gauge] = (uint32_t)CLAMP((double)amount - share, 0, UINT32_MAX);
}

/* A leaky bucket, which errors fill and which drains at the tolerated rate. */
static void record_errors(struct link_history *history, uint64_t errors, bool are_rising,
                          const struct sighting *sighting)
{
    if (are_rising)
        troubles_of(history)->rising_ns = sighting->wall_ns;
    if (!errors)
        return;
    struct troubles *troubles = troubles_of(history);
    uint64_t last_ns = troubles->last_ns[GAUGE_ERRORS], gap_ns = gap_of(history, sighting);
    double per_ns = TOLERATED_ERRORS_AN_HOUR / (double)HOUR;
    double quiet_ns = MAX((double)(sighting->wall_ns - MIN(last_ns, sighting->wall_ns)) - (double)gap_ns, 0);
    double earlier = MAX((double)troubles->backlog_thousandths / 1000 - quiet_ns * per_ns, 0);
    troubles->errors_recur = are_rising || earlier > 0;
    troubles->backlog_thousandths =
        (uint64_t)(1000 * CLAMP(earlier + (double)errors - (double)gap_ns * per_ns, 0, TOLERATED_ERRORS_AN_HOUR));
    record(history, GAUGE_ERRORS, errors, sighting);
}

bool link_history_errors_outpace_limit(const struct link_history *history, uint64_t wall_ns)
{
    const struct troubles *troubles = history->troubles;

    return troubles && troubles->errors_recur && rint((double)troubles->backlog_thousandths / 1000) >= NOTABLE_ERRORS &&
           wall_ns < troubles->last_ns[GAUGE_ERRORS] + SLOT;
}

void link_history_shift(struct link_history *history, uint64_t jump_ns)
{
    struct troubles *troubles = history->troubles ? history->troubles : &(struct troubles){ 0 };
    uint64_t *times[] = { &history->since_ns,   &history->seen_ns,      &troubles->up_ns,       &troubles->down_ns,
                          &troubles->rising_ns, &troubles->gap_from_ns, &troubles->gap_until_ns };

    for (size_t i = 0; i < ARRAY_LEN(times); i++)
        *times[i] += *times[i] ? jump_ns : 0;
    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        troubles->last_ns[gauge] += troubles->last_ns[gauge] ? jump_ns : 0;
}

void link_history_start_anew(struct link_history *history)
{
    struct troubles *troubles = history->troubles;

    if (troubles)
        *troubles = (struct troubles){ .up_ns = troubles->up_ns, .down_ns = troubles->down_ns };
    *history = (struct link_history){
        .seen_ns = history->seen_ns, .troubles = troubles, .state = history->state, .is_retired = history->is_retired
    };
}

double link_history_last_hour(const struct link_history *history, enum gauge gauge, uint64_t wall_ns)
{
    const struct troubles *troubles = history->troubles;
    double amount = 0;

    for (size_t i = 0; troubles && i + slots_since(troubles->last_ns[gauge], wall_ns) < SLOTS_AN_HOUR; i++)
        amount += troubles->slots[gauge][i];
    return amount;
}

struct tally link_history_tally(const struct link_history *history, enum gauge gauge, uint64_t wall_ns)
{
    const struct troubles *troubles = history->troubles;
    struct tally tally = { .amount = link_history_last_hour(history, gauge, wall_ns) };

    if (troubles && troubles->gap_until_ns && slots_since(troubles->gap_until_ns, wall_ns) < SLOTS_AN_HOUR) {
        tally.amount += troubles->gap_excess[gauge];
        tally.span_ns = wall_ns - MIN(troubles->gap_from_ns, wall_ns);
    } else if (wall_ns >= history->since_ns && wall_ns - history->since_ns < HOUR) {
        tally.span_ns = MAX(wall_ns - history->since_ns, 1);
    }
    return tally;
}

static uint64_t take_increase(struct link_history *history, enum gauge gauge, const struct sum *sum,
                              uint64_t interval_ns, struct change *change)
{
    uint64_t before = history->totals[gauge];
    bool comparable = history->parts[gauge] == sum->parts;

    if (!sum->parts)
        return 0;
    history->totals[gauge] = sum->total;
    history->parts[gauge] = sum->parts;
    /* At first sight, all that is known of the past is the rate between the source's last two readings. */
    if (!comparable) {
        change->was_reset |= sum->reset;
        return sum->per_s > 0 ? (uint64_t)CLAMP(rint(sum->per_s * to_seconds(interval_ns)), 1, 1e18) : 0;
    }
    change->was_reset |= sum->total < before;
    return sum->total > before ? sum->total - before : 0;
}

/* A failure counts once, whether the state, the counter or both showed it. Returns those that are news. */
static uint64_t count_failures(struct link_history *history, uint64_t counted, struct change *change, uint64_t wall_ns)
{
    struct troubles *troubles = troubles_of(history);
    bool is_recent = wall_ns < troubles->last_ns[GAUGE_FLAPS] + SAME_FAILURE;
    uint64_t news = 0;

    if (change->went_down) {
        news = troubles->counted != BY_COUNTER || !is_recent;
        troubles->counted = news ? BY_STATE : BY_BOTH;
    }
    if (counted) {
        change->flaps = counted - (troubles->counted == BY_STATE);
        troubles->counted = change->flaps && history->state > PORT_DOWN ? BY_COUNTER : BY_BOTH;
    }
    return news + change->flaps;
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

static void follow_state(struct link_history *history, const struct sighting *sighting, struct change *change)
{
    const struct link *link = sighting->link;

    if (!link->state)
        return;
    change->went_down = history->state > PORT_DOWN && link->state == PORT_DOWN;
    change->came_up = history->state == PORT_DOWN && link->state > PORT_DOWN;
    history->state = link->state;
    history->is_retired &= link->state == PORT_DOWN;
    if (change->went_down || change->came_up) {
        troubles_of(history)->up_ns = change->went_down ? history->seen_ns : 0;
        history->troubles->down_ns = change->went_down ? sighting->wall_ns : 0;
    }
    if (link->state == PORT_DOWN && sighting->local && !(history->troubles && history->troubles->down_ns) &&
        shows_earlier_link(sighting->local))
        troubles_of(history)->down_ns = sighting->wall_ns;
    if (link->rate_bps > history->best_bps) {
        history->best_bps = link->rate_bps;
        history->best_lanes = link->lanes;
        history->best_speed = link->speed;
    }
}

/* Handing an interface to another namespace sets it down. One that was there already has lost its link. */
static bool is_set_down(const struct link_history *history, const struct port_row *port)
{
    if (!port || port->link.state != PORT_DOWN)
        return false;
    return port->netdev_state == NETDEV_DISABLED ||
           (port->netdev_state == NETDEV_ELSEWHERE && !history->ran_elsewhere &&
            port->link.physical_state != PHYSICAL_POLLING);
}

struct change link_history_advance(struct link_history *history, const struct sighting *sighting)
{
    struct sum sums[GAUGE_COUNT] = { 0 };
    uint64_t increases[GAUGE_COUNT];
    struct change change = { 0 };

    follow_state(history, sighting, &change);
    take_sums(sighting, sums);
    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        increases[gauge] = take_increase(history, gauge, &sums[gauge], sighting->interval_ns, &change);
    if (is_set_down(history, sighting->local) || history->was_set_down) {
        /* Somebody did that on purpose, so it is no failure. */
    } else if (change.went_down || increases[GAUGE_FLAPS]) {
        record(history, GAUGE_FLAPS, count_failures(history, increases[GAUGE_FLAPS], &change, sighting->wall_ns),
               sighting);
    } else if ((history->state >= PORT_ACTIVE || (!history->state && !sighting->local)) && !change.came_up) {
        /* Every link drops and garbles some packets as it goes down or trains. */
        record_errors(history, increases[GAUGE_ERRORS], sums[GAUGE_ERRORS].per_s > 0, sighting);
        record(history, GAUGE_DISCARDS, increases[GAUGE_DISCARDS], sighting);
    }
    history->was_set_down = is_set_down(history, sighting->local);
    if (sighting->local && history->state > PORT_DOWN)
        history->ran_elsewhere = sighting->local->netdev_state == NETDEV_ELSEWHERE;
    if (!history->since_ns)
        history->since_ns = sighting->wall_ns - MIN(sighting->interval_ns, sighting->wall_ns);
    history->seen_ns = sighting->wall_ns;
    return change;
}
