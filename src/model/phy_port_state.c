#include "model/phy_port_state.h"

#include "base/text.h"
#include "model/link_end.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SET_UNLESS_NAN(row, member, number) ROW_SET_IF(row, member, isfinite(number), (float)(number))
/* A module without limits reports two equal numbers. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `member` is part of a designator. */
#define SET_LIMITS(row, module, member) \
    (SET_UNLESS_NAN(row, member.low, (module)->member.low >= (module)->member.high ? NAN : (module)->member.low), \
     SET_UNLESS_NAN(row, member.high, (module)->member.low >= (module)->member.high ? NAN : (module)->member.high))
/* NOLINTEND(bugprone-macro-parentheses) */

struct module_reading module_reading_unknown(void)
{
    const struct alarm_limits none = { NAN, NAN };
    struct module_reading module = { .length_meters = NAN, .temperature_celsius = NAN, .voltage = NAN };

    module.temperature_limits = module.voltage_limits = module.rx_limits = module.tx_limits = module.bias_limits = none;
    for (size_t lane = 0; lane < PHY_MAX_LANES; lane++)
        module.lanes[lane] = (struct lane_optics){ NAN, NAN, NAN };
    return module;
}

float dbm_from_milliwatts(double milliwatts)
{
    return (float)(rint(1000 * log10(fmax(milliwatts, 0.0001))) / 100) + 0.0F; /* the sum turns -0 into 0 */
}

float phy_line_bps(unsigned lanes, unsigned speed)
{
    static const double lane_gbps[SPEED_END] = { 0, 2.5, 5, 10, 10.3125, 14.0625, 25.78125, 53.125, 106.25, 212.5 };
    return speed < SPEED_END ? (float)(lane_gbps[speed] * 1e9 * lanes) : 0;
}

/* A bound is below any rate that was measured over the same span. */
static int compare_bers(const void *a, const void *b)
{
    const struct ber *first = a, *second = b;
    return COMPARE(first->is_bound ? 0 : first->value, second->is_bound ? 0 : second->value);
}

static void rank_lanes(struct phy_port *port)
{
    struct phy_row *row = &port->row;
    struct ber bers[PHY_MAX_LANES];
    unsigned count = 0, worst = 0;

    for (; count < PHY_MAX_LANES && (bers[count] = ber_of(&port->ber, BER_LANE_0 + count)).value > 0; count++)
        worst = compare_bers(&bers[count], &bers[worst]) > 0 ? count : worst;
    ROW_FORGET(row, worst_lane);
    row->worst_lane_ber = row->other_lanes_ber = (struct ber){ 0 };
    if (count < 2 || bers[worst].is_bound)
        return;
    ROW_SET(row, worst_lane, worst);
    row->worst_lane_ber = bers[worst];
    qsort(bers, count, sizeof(*bers), compare_bers);
    row->other_lanes_ber = bers[(count - 1) / 2];
}

static void derive_bers(struct phy_port *port)
{
    const struct ber_tracker *tracker = &port->ber;
    struct ber_span span = ber_span_of(tracker);
    struct phy_row *row = &port->row;

    row->ber_basis = (uint8_t)span.basis;
    SET_UNLESS_NAN(row, ber_seconds, span.seconds > 0 ? span.seconds : NAN);
    SET_UNLESS_NAN(row, ber_bits, span.basis ? span.bits : NAN);
    SET_UNLESS_NAN(row, since_clear_seconds,
                   tracker->last.since_clear_ms ? (double)tracker->last.since_clear_ms / 1000 : NAN);
    SET_UNLESS_NAN(row, raw_ber_trend, ber_trend(tracker));
    row->raw_ber = ber_of(tracker, BER_RAW);
    row->effective_ber = ber_of(tracker, BER_EFFECTIVE);
    row->symbol_ber = ber_of(tracker, BER_SYMBOL);
    row->since_clear_raw_ber = ber_since_clear(tracker, BER_RAW);
    row->since_clear_effective_ber = ber_since_clear(tracker, BER_EFFECTIVE);
    row->since_clear_symbol_ber = ber_since_clear(tracker, BER_SYMBOL);
    row->recent_raw_ber = ber_recent(tracker);
    rank_lanes(port);
}

void phy_take_counts(struct phy_port *port, const struct ber_counts *counts)
{
    struct counter *totals[] = { [BER_RAW] = &port->row.raw_errors,
                                 [BER_EFFECTIVE] = &port->row.effective_errors,
                                 [BER_SYMBOL] = &port->row.symbol_errors };

    for (enum ber_kind kind = 0; kind < BER_LANE_0; kind++) {
        if (ber_counts_have(counts, kind))
            counter_advance(totals[kind], counts->errors[kind], 64, counts->at_ns - port->ber.last.at_ns);
        else
            *totals[kind] = (struct counter){ 0 };
    }
    ber_advance(&port->ber, counts);
    derive_bers(port);
}

static void summarise_optics(struct phy_row *row, const struct lane_optics *lanes)
{
    struct lane_optics least = { NAN, NAN, NAN }, most = least;

    ROW_FORGET(row, rx_lane);
    ROW_FORGET(row, tx_lane);
    for (uint32_t lane = PHY_MAX_LANES; lane--;) {
        const struct lane_optics *optics = &lanes[lane];
        least = (struct lane_optics){ .rx_power_dbm = fminf(least.rx_power_dbm, optics->rx_power_dbm),
                                      .tx_power_dbm = fminf(least.tx_power_dbm, optics->tx_power_dbm),
                                      .bias_ma = fminf(least.bias_ma, optics->bias_ma) };
        most = (struct lane_optics){ .rx_power_dbm = fmaxf(most.rx_power_dbm, optics->rx_power_dbm),
                                     .tx_power_dbm = fmaxf(most.tx_power_dbm, optics->tx_power_dbm),
                                     .bias_ma = fmaxf(most.bias_ma, optics->bias_ma) };
        if (optics->rx_power_dbm <= least.rx_power_dbm)
            ROW_SET(row, rx_lane, lane);
        if (optics->tx_power_dbm <= least.tx_power_dbm)
            ROW_SET(row, tx_lane, lane);
    }
    SET_UNLESS_NAN(row, rx_power_dbm, least.rx_power_dbm);
    SET_UNLESS_NAN(row, tx_power_dbm, least.tx_power_dbm);
    SET_UNLESS_NAN(row, bias_min_ma, least.bias_ma);
    SET_UNLESS_NAN(row, rx_power_max_dbm, most.rx_power_dbm);
    SET_UNLESS_NAN(row, tx_power_max_dbm, most.tx_power_dbm);
    SET_UNLESS_NAN(row, bias_ma, most.bias_ma);
}

static const char *name_or_null(const char *text)
{
    return *text ? name_of(text) : NULL;
}

void phy_take_module(struct phy_port *port, const struct module_reading *module)
{
    struct phy_row *row = &port->row;

    if (*row->serial && strcmp(row->serial, module->serial) != 0 &&
        (*module->serial || module->cable_type == CABLE_UNPLUGGED)) {
        ber_restart(&port->ber);
        derive_bers(port);
    }
    FORMAT(row->serial, "%s", module->serial);
    row->vendor = name_or_null(module->vendor);
    row->part = name_or_null(module->part);
    row->revision = name_or_null(module->revision);
    row->module_firmware = name_or_null(module->firmware);
    row->form_factor = module->form_factor;
    row->cable_type = (uint8_t)module->cable_type;
    row->wavelength_nm = module->wavelength_nm;
    SET_UNLESS_NAN(row, length_meters, module->length_meters);
    SET_UNLESS_NAN(row, temperature_celsius, module->temperature_celsius);
    SET_UNLESS_NAN(row, voltage, module->voltage);
    SET_LIMITS(row, module, temperature_limits);
    SET_LIMITS(row, module, voltage_limits);
    SET_LIMITS(row, module, rx_limits);
    SET_LIMITS(row, module, tx_limits);
    SET_LIMITS(row, module, bias_limits);
    memcpy(port->optics, module->lanes, sizeof(port->optics));
    port->has_optics = true;
    summarise_optics(row, module->lanes);
}

void phy_take_histogram(struct phy_port *port, const struct fec_histogram *histogram)
{
    ROW_FORGET(&port->row, fec_worst_bin);
    if (!histogram || !histogram->count) {
        free(port->histogram);
        port->histogram = NULL;
        return;
    }
    port->histogram = port->histogram ? port->histogram : NEW(struct fec_histogram);
    *port->histogram = *histogram;
    for (size_t bin = 0; bin < histogram->count; bin++)
        if (histogram->codewords[bin])
            ROW_SET(&port->row, fec_worst_bin, histogram->low[bin]);
}

void phy_port_clear(struct phy_port *port)
{
    free(port->histogram);
    *port = (struct phy_port){ 0 };
}

/* Lanes and bins name a local port by its device, and any other by its node. */
#define COPY_NAMES(to, from) \
    ((to)->head.read_ns = (from)->head.read_ns, (to)->head.stale_ns = (from)->head.stale_ns, \
     (to)->netdev = (from)->netdev, (to)->device = (from)->subnet ? NULL : (from)->device, \
     (to)->node = (from)->subnet ? (from)->node : NULL, (from)->subnet ? ROW_SET(to, guid, (from)->guid) : 0, \
     ROW_SET(to, port, (from)->port))

void phy_add_lane_rows(const struct phy_port *port, struct section *lanes)
{
    for (uint32_t lane = 0; lane < PHY_MAX_LANES; lane++) {
        struct phy_lane_row row = { .raw_ber = ber_of(&port->ber, BER_LANE_0 + lane) };
        if (ber_counts_have(&port->ber.last, BER_LANE_0 + lane))
            ROW_SET(&row, raw_errors, port->ber.last.errors[BER_LANE_0 + lane]);
        if (port->has_optics) {
            SET_UNLESS_NAN(&row, rx_power_dbm, port->optics[lane].rx_power_dbm);
            SET_UNLESS_NAN(&row, tx_power_dbm, port->optics[lane].tx_power_dbm);
            SET_UNLESS_NAN(&row, bias_ma, port->optics[lane].bias_ma);
        }
        if (!row.head.known)
            continue;
        COPY_NAMES(&row, &port->row);
        ROW_SET(&row, lane, lane);
        section_add_copy(lanes, &row);
    }
}

void phy_add_bin_rows(const struct phy_port *port, struct section *bins)
{
    for (uint32_t bin = 0; port->histogram && bin < port->histogram->count; bin++) {
        struct fec_bin_row *row = section_add(bins);
        COPY_NAMES(row, &port->row);
        ROW_SET(row, bin, bin);
        ROW_SET(row, low, port->histogram->low[bin]);
        ROW_SET(row, high, port->histogram->high[bin]);
        ROW_SET(row, codewords, port->histogram->codewords[bin]);
    }
}
