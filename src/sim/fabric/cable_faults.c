/* Faults of cables, modules and fans: those of the demo key `fault`, and those that tests plant. */
#include "sim/fabric/cables.h"

enum { HIGH_BER_REASON = 2, FLAPS_BEFORE_THE_START = 6, FAILED_FAN = 3 };
#define FAILING_FOR_S (6 * 3600.0)

static void fail_link(const struct sim *sim, struct port *port)
{
    const struct bit_errors now = { { 1.3e-4, 1.6e-4, 1.4e-4, 1.7e-4 }, .effective = 4e-9, .symbol = 6e-11 };
    const double earlier_share = 0.08, lane_bits = FAILING_FOR_S * port_bytes_per_s(port) * 8 / port->lanes;
    struct end_faults *faults = sim_end_faults(port);

    /* Its counters were cleared some hours ago. It has been over the limits since, and has just got far worse. */
    *faults = (struct end_faults){ .rates = now, .since_s = sim->seconds, .rise = 0.5, .was_cleared = true };
    faults->cleared_s = sim->seconds - FAILING_FOR_S;
    for (unsigned lane = 0; lane < port->lanes; lane++)
        faults->past.raw[lane] = earlier_share * now.raw[lane] * lane_bits;
    faults->past.effective = earlier_share * now.effective * lane_bits * port->lanes;
    faults->past.symbol = earlier_share * now.symbol * lane_bits * port->lanes;
}

static void spoil_lane(const struct sim *sim, struct port *port)
{
    const double ber = 8e-6;
    unsigned lane = port->lanes / 2;
    struct bit_errors rates = { 0 };

    rates.raw[lane] = ber;
    sim_end_set_rates(sim, port, rates);
    port->faults->past.raw[lane] += ber * sim_end_counts(sim, port).lane_bits;
}

static void flap(struct port *port, uint64_t times)
{
    sim_end_faults(port)->down_reason = HIGH_BER_REASON;
    sim_port_add_errors(port, SIM_LINK_DOWNED, times);
    sim_port_add_errors(port->peer, SIM_LINK_DOWNED, times);
}

void sim_end_plant(struct sim *sim, struct port *port, enum sim_cable_fault fault)
{
    switch (fault) {
    case SIM_FAILING_BER:
        fail_link(sim, port);
        break;
    case SIM_WEAK_TRANSMITTER:
        sim_end_faults(port)->tx_loss_db[MIN(1, port->lanes - 1)] = 10;
        break;
    case SIM_DIRTY_FIBRE:
        sim_end_faults(port)->rx_loss_db = 10;
        break;
    case SIM_HOT_MODULE:
        sim_end_faults(port)->celsius = 83;
        break;
    case SIM_BAD_LANE:
        spoil_lane(sim, port);
        break;
    case SIM_FLAP:
        flap(port, 1);
        break;
    case SIM_BAD_FAN:
        port->node->slow_fans |= 1 << FAILED_FAN;
        break;
    case SIM_SWAPPED_MODULE:
        sim_end_set_rates(sim, port, (struct bit_errors){ 0 });
        *port->faults = (struct end_faults){ .past = port->faults->past,
                                             .at_clear = port->faults->at_clear,
                                             .cleared_s = port->faults->cleared_s,
                                             .was_cleared = port->faults->was_cleared,
                                             .swaps = port->faults->swaps + 1 };
        break;
    case SIM_CLEARED_COUNTERS:
        sim_end_clear_counts(sim, port);
        break;
    case SIM_REAL_LINK:
        sim_end_faults(port)->is_real_link = true;
        break;
    }
}

/* The cable of a host other than this one. */
static struct port *host_port(struct sim *sim, unsigned host, unsigned rail)
{
    struct subnet *subnet = &sim->fabric.subnets[0];
    unsigned hosts = sim->spec.hosts;
    struct node *first = subnet->nodes + rail % (subnet->host_count / hosts) * hosts;

    return &first[(host + first[host % hosts].is_local) % hosts].ports[1];
}

/* The nearest cabled port at or below `number`, on one of the switches of a tier. */
static struct port *switch_port(struct sim *sim, enum tier tier, unsigned position, unsigned number)
{
    struct node *node = NULL;

    for (size_t i = 1, seen = 0; i < sim->fabric.switches.count && seen <= position; i++) {
        if (sim->fabric.switches.items[i]->tier == tier) {
            node = sim->fabric.switches.items[i];
            seen++;
        }
    }
    for (number = node ? MIN(number, node->port_count) : 0; number; number--)
        if (node->ports[number].peer)
            return &node->ports[number];
    return host_port(sim, position, 0)->peer;
}

static void cross_rails(struct port *one, struct port *other)
{
    struct port *leaf_of_one = one->peer;

    one->peer = other->peer;
    other->peer = leaf_of_one;
    one->peer->peer = one;
    other->peer->peer = other;
}

void sim_cable_faults_script(struct sim *sim)
{
    unsigned chosen = sim->spec.cables, half = sim->spec.radix / 2;

    if (chosen == CABLES_ALL || chosen == CABLES_CROSSED_RAILS)
        cross_rails(host_port(sim, 50, 4), host_port(sim, 50, 5));
    const struct {
        unsigned key;
        enum sim_cable_fault fault;
        struct port *port;
    } script[] = {
        { CABLES_BER, SIM_FAILING_BER, switch_port(sim, TIER_LEAF, 2, half + 3) },
        { CABLES_WEAK_TRANSMITTER, SIM_WEAK_TRANSMITTER, host_port(sim, 40, 0) },
        { CABLES_DIRTY_FIBRE, SIM_DIRTY_FIBRE, &sim->fabric.local[2 % sim->spec.rails]->ports[1] },
        { CABLES_HOT_MODULE, SIM_HOT_MODULE, switch_port(sim, TIER_SPINE, 4, 9) },
        { CABLES_BAD_LANE, SIM_BAD_LANE, switch_port(sim, TIER_LEAF, 6, half + 8) },
        { CABLES_FLAP, SIM_FLAP, host_port(sim, 70, 3) },
        { CABLES_BAD_FAN, SIM_BAD_FAN, switch_port(sim, TIER_SPINE, 1, 1) },
        { CABLES_SWAPPED_MODULE, SIM_SWAPPED_MODULE, &sim->fabric.local[0]->ports[1] },
        { CABLES_REAL_LINK, SIM_REAL_LINK, &sim->fabric.local[0]->ports[1] },
    };
    for (size_t i = 0; i < ARRAY_LEN(script); i++) {
        if (chosen != script[i].key && (chosen != CABLES_ALL || script[i].key > CABLES_CROSSED_RAILS))
            continue;
        sim_end_plant(sim, script[i].port, script[i].fault);
        if (script[i].fault == SIM_FLAP)
            flap(sim->fabric.flapping_port = script[i].port, FLAPS_BEFORE_THE_START - 1);
    }
}

/* The link retrains within a second, so only its counters show that it went down. */
void sim_cable_faults_catch_up(struct sim *sim)
{
    const struct schedule flaps = { .first_s = -15, .period_s = 20 };
    struct fabric *fabric = &sim->fabric;
    uint64_t due = fabric->flapping_port ? (uint64_t)schedule_periods(flaps, sim->seconds) : 0;

    if (due > fabric->flaps) {
        flap(fabric->flapping_port, due - fabric->flaps);
        fabric->flaps = due;
    }
}
