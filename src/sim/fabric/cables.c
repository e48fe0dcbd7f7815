#include "sim/fabric/cables.h"

#define RISE_S 600.0
enum { CODEWORD_BITS = 5440 };
enum { TURN_KIND = 1000, TURN_BER, TURN_HEAT, TURN_LOSS, TURN_LANE = 1010, TURN_TX = 1020 };

/* A healthy 400G link of a ConnectX-7, from the MIT-licensed test data of yuuki/mlxlink_exporter. */
static const struct {
    double seconds;
    uint64_t raw[SIM_LANES], bins[SIM_FEC_BINS];
    float celsius, rx_dbm[SIM_LANES];
} real_link = {
    .seconds = 4876.6 * 60,
    .raw = { 5550000, 28835305, 14640119, 16746846 },
    .bins = { 22858119037881, 65755507, 7970, 177, 64, 2, 1, 1, 3 },
    .celsius = 62,
    .rx_dbm = { 2.7F, 3.0F, 3.3F, 3.6F }, /* only the range is the real link's */
};

static const struct end_faults *faults_of(const struct port *port)
{
    static const struct end_faults none;
    return port->faults ? port->faults : &none;
}

struct end_faults *sim_end_faults(struct port *port)
{
    return port->faults = port->faults ? port->faults : NEW(struct end_faults);
}

static float end_fraction(const struct sim *sim, const struct port *port, uint64_t turn)
{
    return sim_random_fraction(sim, port->node->guid << 8 | port->number, turn);
}

/* The end that stands for the whole cable. */
static const struct port *first_end(const struct port *port)
{
    return port->peer && port->peer < port ? port->peer : port;
}

static enum cable_kind kind_of(const struct sim *sim, const struct port *port)
{
    const struct port *first = first_end(port);
    bool is_short = first->node->tier == TIER_HOST;

    /* A planted fault may need light. */
    if (port->faults || (port->peer && port->peer->faults) || (first->node->is_local && port->speed >= SPEED_NDR))
        return CABLE_TRANSCEIVERS;
    if (port->speed < SPEED_NDR)
        return is_short ? CABLE_COPPER : CABLE_AOC;
    return is_short && end_fraction(sim, first, TURN_KIND) < 0.125F ? CABLE_COPPER : CABLE_TRANSCEIVERS;
}

static double lane_bits_per_s(const struct port *port)
{
    return sim_speeds[port->speed].data_gbps * 1e9 * (port->speed >= SPEED_HDR ? 1.0625 : 66.0 / 64);
}

/* PAM4 links always have raw errors, and healthy ones differ by orders of magnitude. Older links have none. */
static double healthy_lane_ber(const struct sim *sim, const struct port *port, unsigned lane)
{
    double least = port->speed >= SPEED_NDR ? 1e-10 : port->speed == SPEED_HDR ? 1e-11 : 0;
    return least * pow(10, 2.2 * end_fraction(sim, port, TURN_BER) + 0.7 * end_fraction(sim, port, TURN_LANE + lane));
}

static struct bit_errors planted_errors(const struct sim *sim, const struct port *port)
{
    const struct end_faults *faults = faults_of(port);
    double elapsed_s = sim->seconds - faults->since_s, rising_s = fmin(elapsed_s, RISE_S);
    double weighted_s = elapsed_s + faults->rise * (rising_s * rising_s / (2 * RISE_S) + elapsed_s - rising_s);
    double lane_bits = weighted_s * lane_bits_per_s(port);
    struct bit_errors errors = faults->past;

    for (unsigned lane = 0; lane < port->lanes; lane++)
        errors.raw[lane] += faults->rates.raw[lane] * lane_bits;
    errors.effective += faults->rates.effective * lane_bits * port->lanes;
    errors.symbol += faults->rates.symbol * lane_bits * port->lanes;
    return errors;
}

void sim_end_set_rates(const struct sim *sim, struct port *port, struct bit_errors rates)
{
    struct end_faults *faults = sim_end_faults(port);

    faults->past = planted_errors(sim, port);
    faults->since_s = sim->seconds;
    faults->rates = rates;
    faults->rise = 0;
}

void sim_end_clear_counts(const struct sim *sim, struct port *port)
{
    struct end_faults *faults = sim_end_faults(port);

    faults->at_clear = planted_errors(sim, port);
    faults->cleared_s = sim->seconds;
    faults->was_cleared = true;
}

struct end_counts sim_end_counts(const struct sim *sim, const struct port *port)
{
    const struct end_faults *faults = faults_of(port);
    struct bit_errors planted = planted_errors(sim, port);
    double before_s = faults->is_real_link ? real_link.seconds : faults->was_cleared ? -faults->cleared_s : UPTIME_S;
    struct end_counts counts = { .seconds = port->peer ? before_s + sim->seconds : 0,
                                 .effective = (uint64_t)(planted.effective - faults->at_clear.effective),
                                 .symbol = (uint64_t)(planted.symbol - faults->at_clear.symbol) };

    counts.lane_bits = counts.seconds * lane_bits_per_s(port);
    for (unsigned lane = 0; lane < port->lanes; lane++) {
        double healthy = faults->is_real_link ? (double)real_link.raw[lane] * (counts.seconds / real_link.seconds)
                                              : healthy_lane_ber(sim, port, lane) * counts.lane_bits;
        counts.raw[lane] = (uint64_t)(healthy + planted.raw[lane] - faults->at_clear.raw[lane]);
        counts.raw_sum += counts.raw[lane];
    }
    return counts;
}

/* Each bin holds a fixed share of the one before. That share grows with the BER, and bursts keep it above a floor. */
void sim_end_histogram(const struct sim *sim, const struct port *port, uint64_t bins[SIM_FEC_BINS])
{
    struct end_counts counts = sim_end_counts(sim, port);
    double codewords = counts.lane_bits * port->lanes / CODEWORD_BITS, clean = codewords;
    double share = codewords > 0 ? CLAMP(4 * (double)counts.raw_sum / codewords, 0.004, 0.3) : 0;
    double in_bin = (double)counts.raw_sum * (1 - share) * (1 - share);

    for (size_t bin = 1; bin < SIM_FEC_BINS; bin++) {
        bins[bin] = (uint64_t)in_bin;
        clean -= (double)bins[bin];
        in_bin *= share;
    }
    bins[0] = (uint64_t)fmax(clean, 0);
    for (size_t bin = 0; faults_of(port)->is_real_link && bin < SIM_FEC_BINS; bin++)
        bins[bin] = (uint64_t)((double)real_link.bins[bin] * (counts.seconds / real_link.seconds));
}

static float tx_dbm(const struct sim *sim, const struct port *port, unsigned lane)
{
    return 0.5F + 1.2F * end_fraction(sim, port, TURN_TX + SIM_LANES) + 0.8F * end_fraction(sim, port, TURN_TX + lane) -
           faults_of(port)->tx_loss_db[lane];
}

static const char *part_of(const struct port *port, enum cable_kind kind)
{
    if (port->speed < SPEED_NDR)
        return kind == CABLE_COPPER ? "MCP1650-H002E26" : kind == CABLE_AOC ? "MFS1S00-H020V" : "MMA1T00-HS";
    if (kind == CABLE_COPPER)
        return "MCP7Y00-N002";
    if (port->speed == SPEED_XDR)
        return node_is_switch(port->node) ? "MMS4A00-XM" : "MMS4A20-XM800";
    return node_is_switch(port->node) ? "MMA4Z00-NS" : "MMA4Z00-NS400";
}

struct module sim_end_module(const struct sim *sim, const struct port *port)
{
    const struct end_faults *faults = faults_of(port);
    enum cable_kind kind = kind_of(sim, port);
    const struct port *labelled = kind == CABLE_TRANSCEIVERS ? port : first_end(port);
    struct module module = {
        .kind = kind,
        .part = part_of(port, kind),
        .meters = kind == CABLE_COPPER ? 2
                  : kind == CABLE_AOC  ? 20
                                       : 0,
        .celsius = 46 + 14 * end_fraction(sim, port, TURN_HEAT) + 0.5F * (float)sin(sim->seconds / 40 + port->number),
        .volts = 3.25F + 0.06F * end_fraction(sim, port, TURN_HEAT),
    };

    FORMAT(module.serial, "MT24%02uFT%06u", 10 + faults->swaps % 40, (unsigned)(labelled - sim->fabric.ports));
    if (faults->celsius > 0 || faults->is_real_link)
        module.celsius = faults->is_real_link ? real_link.celsius : faults->celsius;
    for (unsigned lane = 0; lane < SIM_LANES; lane++) {
        float loss_db = 0.3F + 1.2F * end_fraction(sim, port, TURN_LOSS) + faults->rx_loss_db;
        module.tx_dbm[lane] = tx_dbm(sim, port, lane);
        module.rx_dbm[lane] = !port->up              ? -40
                              : faults->is_real_link ? real_link.rx_dbm[lane]
                                                     : tx_dbm(sim, port->peer, lane) - loss_db;
        module.bias_ma[lane] = 8 + end_fraction(sim, port, TURN_LANE + lane);
    }
    return module;
}
