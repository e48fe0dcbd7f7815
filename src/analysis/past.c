#include "analysis/past.h"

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

static struct troubles *troubles_of(struct past *past)
{
    return past->troubles = past->troubles ? past->troubles : NEW(struct troubles);
}

static size_t slots_since(uint64_t then_ns, uint64_t wall_ns)
{
    return wall_ns > then_ns ? MIN(wall_ns / SLOT - then_ns / SLOT, SLOTS_AN_HOUR) : 0;
}

static uint64_t gap_of(const struct past *past, const struct sighting *sighting)
{
    return past->seen_ns && sighting->wall_ns > past->seen_ns ? sighting->wall_ns - past->seen_ns : 0;
}

static void record(struct past *past, enum gauge gauge, uint64_t amount, const struct sighting *sighting)
{
    if (!amount)
        return;
    struct troubles *troubles = troubles_of(past);
    uint32_t *slots = troubles->slots[gauge];
    size_t aged = slots_since(troubles->last_ns[gauge], sighting->wall_ns);
    memmove(slots + aged, slots, (SLOTS_AN_HOUR - aged) * sizeof(*slots));
    memset(slots, 0, aged * sizeof(*slots));
    /* Of what gathered over a day, only an hour's share belongs to the last hour. */
    double share = rint((double)amount * (double)HOUR / (double)MAX(gap_of(past, sighting), HOUR));
    slots[0] = (uint32_t)MIN(slots[0] + share, UINT32_MAX);
    troubles->last_ns[gauge] = sighting->wall_ns;
    if (gap_of(past, sighting) <= HOUR)
        return;
    if (troubles->gap_until_ns != sighting->wall_ns)
        memset(troubles->gap_excess, 0, sizeof(troubles->gap_excess));
    troubles->gap_from_ns = past->seen_ns;
    troubles->gap_until_ns = sighting->wall_ns;
    troubles->gap_excess[gauge] = (uint32_t)CLAMP((double)amount - share, 0, UINT32_MAX);
}

/* A leaky bucket, which errors fill and which drains at the tolerated rate. */
static void record_errors(struct past *past, uint64_t errors, bool are_rising, const struct sighting *sighting)
{
    if (are_rising)
        troubles_of(past)->rising_ns = sighting->wall_ns;
    if (!errors)
        return;
    struct troubles *troubles = troubles_of(past);
    uint64_t last_ns = troubles->last_ns[GAUGE_ERRORS], gap_ns = gap_of(past, sighting);
    double per_ns = TOLERATED_ERRORS_AN_HOUR / (double)HOUR;
    double quiet_ns = MAX((double)(sighting->wall_ns - MIN(last_ns, sighting->wall_ns)) - (double)gap_ns, 0);
    double earlier = MAX((double)troubles->backlog_thousandths / 1000 - quiet_ns * per_ns, 0);
    troubles->errors_recur = are_rising || earlier > 0;
    troubles->backlog_thousandths =
        (uint64_t)(1000 * CLAMP(earlier + (double)errors - (double)gap_ns * per_ns, 0, TOLERATED_ERRORS_AN_HOUR));
    record(past, GAUGE_ERRORS, errors, sighting);
}

bool past_errors_outpace_limit(const struct past *past, uint64_t wall_ns)
{
    const struct troubles *troubles = past->troubles;

    return troubles && troubles->errors_recur && rint((double)troubles->backlog_thousandths / 1000) >= NOTABLE_ERRORS &&
           wall_ns < troubles->last_ns[GAUGE_ERRORS] + SLOT;
}

void past_shift(struct past *past, uint64_t jump_ns)
{
    struct troubles *troubles = past->troubles ? past->troubles : &(struct troubles){ 0 };
    uint64_t *times[] = { &past->since_ns,      &past->seen_ns,         &troubles->up_ns,       &troubles->down_ns,
                          &troubles->rising_ns, &troubles->gap_from_ns, &troubles->gap_until_ns };

    for (size_t i = 0; i < ARRAY_LEN(times); i++)
        *times[i] += *times[i] ? jump_ns : 0;
    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        troubles->last_ns[gauge] += troubles->last_ns[gauge] ? jump_ns : 0;
}

void past_start_anew(struct past *past)
{
    struct troubles *troubles = past->troubles;

    if (troubles)
        *troubles = (struct troubles){ .up_ns = troubles->up_ns, .down_ns = troubles->down_ns };
    *past = (struct past){
        .seen_ns = past->seen_ns, .troubles = troubles, .state = past->state, .is_retired = past->is_retired
    };
}

double past_last_hour(const struct past *past, enum gauge gauge, uint64_t wall_ns)
{
    const struct troubles *troubles = past->troubles;
    double amount = 0;

    for (size_t i = 0; troubles && i + slots_since(troubles->last_ns[gauge], wall_ns) < SLOTS_AN_HOUR; i++)
        amount += troubles->slots[gauge][i];
    return amount;
}

struct tally past_tally(const struct past *past, enum gauge gauge, uint64_t wall_ns)
{
    const struct troubles *troubles = past->troubles;
    struct tally tally = { .amount = past_last_hour(past, gauge, wall_ns) };

    if (troubles && troubles->gap_until_ns && slots_since(troubles->gap_until_ns, wall_ns) < SLOTS_AN_HOUR) {
        tally.amount += troubles->gap_excess[gauge];
        tally.span_ns = wall_ns - MIN(troubles->gap_from_ns, wall_ns);
    } else if (wall_ns >= past->since_ns && wall_ns - past->since_ns < HOUR) {
        tally.span_ns = MAX(wall_ns - past->since_ns, 1);
    }
    return tally;
}

static uint64_t take_increase(struct past *past, enum gauge gauge, const struct sum *sum, uint64_t interval_ns,
                              struct change *change)
{
    uint64_t before = past->totals[gauge];
    bool comparable = past->parts[gauge] == sum->parts;

    if (!sum->parts)
        return 0;
    past->totals[gauge] = sum->total;
    past->parts[gauge] = sum->parts;
    /* At first sight, all that is known of the past is the rate between the source's last two readings. */
    if (!comparable) {
        change->was_reset |= sum->reset;
        return sum->per_s > 0 ? (uint64_t)CLAMP(rint(sum->per_s * to_seconds(interval_ns)), 1, 1e18) : 0;
    }
    change->was_reset |= sum->total < before;
    return sum->total > before ? sum->total - before : 0;
}

/* A failure counts once, whether the state, the counter or both showed it. Returns those that are news. */
static uint64_t count_failures(struct past *past, uint64_t counted, struct change *change, uint64_t wall_ns)
{
    struct troubles *troubles = troubles_of(past);
    bool is_recent = wall_ns < troubles->last_ns[GAUGE_FLAPS] + SAME_FAILURE;
    uint64_t news = 0;

    if (change->went_down) {
        news = troubles->counted != BY_COUNTER || !is_recent;
        troubles->counted = news ? BY_STATE : BY_BOTH;
    }
    if (counted) {
        change->flaps = counted - (troubles->counted == BY_STATE);
        troubles->counted = change->flaps && past->state > PORT_DOWN ? BY_COUNTER : BY_BOTH;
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

static void follow_state(struct past *past, const struct sighting *sighting, struct change *change)
{
    const struct link *link = sighting->link;

    if (!link->state)
        return;
    change->went_down = past->state > PORT_DOWN && link->state == PORT_DOWN;
    change->came_up = past->state == PORT_DOWN && link->state > PORT_DOWN;
    past->state = link->state;
    past->is_retired &= link->state == PORT_DOWN;
    if (change->went_down || change->came_up) {
        troubles_of(past)->up_ns = change->went_down ? past->seen_ns : 0;
        past->troubles->down_ns = change->went_down ? sighting->wall_ns : 0;
    }
    if (link->state == PORT_DOWN && sighting->local && !(past->troubles && past->troubles->down_ns) &&
        shows_earlier_link(sighting->local))
        troubles_of(past)->down_ns = sighting->wall_ns;
    if (link->rate_bps > past->best_bps) {
        past->best_bps = link->rate_bps;
        past->best_lanes = link->lanes;
        past->best_speed = link->speed;
    }
}

/* Handing an interface to another namespace sets it down. One that was there already has lost its link. */
static bool is_set_down(const struct past *past, const struct port_row *port)
{
    if (!port || port->link.state != PORT_DOWN)
        return false;
    return port->netdev_state == NETDEV_DISABLED || (port->netdev_state == NETDEV_ELSEWHERE && !past->ran_elsewhere &&
                                                     port->link.physical_state != PHYSICAL_POLLING);
}

struct change past_advance(struct past *past, const struct sighting *sighting)
{
    struct sum sums[GAUGE_COUNT] = { 0 };
    uint64_t increases[GAUGE_COUNT];
    struct change change = { 0 };

    follow_state(past, sighting, &change);
    take_sums(sighting, sums);
    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        increases[gauge] = take_increase(past, gauge, &sums[gauge], sighting->interval_ns, &change);
    if (is_set_down(past, sighting->local) || past->was_set_down) {
        /* Somebody did that on purpose, so it is no failure. */
    } else if (change.went_down || increases[GAUGE_FLAPS]) {
        record(past, GAUGE_FLAPS, count_failures(past, increases[GAUGE_FLAPS], &change, sighting->wall_ns), sighting);
    } else if ((past->state >= PORT_ACTIVE || (!past->state && !sighting->local)) && !change.came_up) {
        /* Every link drops and garbles some packets as it goes down or trains. */
        record_errors(past, increases[GAUGE_ERRORS], sums[GAUGE_ERRORS].per_s > 0, sighting);
        record(past, GAUGE_DISCARDS, increases[GAUGE_DISCARDS], sighting);
    }
    past->was_set_down = is_set_down(past, sighting->local);
    if (sighting->local && past->state > PORT_DOWN)
        past->ran_elsewhere = sighting->local->netdev_state == NETDEV_ELSEWHERE;
    if (!past->since_ns)
        past->since_ns = sighting->wall_ns - MIN(sighting->interval_ns, sighting->wall_ns);
    past->seen_ns = sighting->wall_ns;
    return change;
}
