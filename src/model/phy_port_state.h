/* What a source keeps about one end of a cable between readings, and the rows that follow from it. */
#pragma once

#include "model/phy_rows.h"

enum { FEC_MAX_BINS = 21 };

/* What a decoder read from a module. Start from module_reading_unknown(), in which each number is NAN. */
struct module_reading {
    char vendor[17], part[17], serial[17], revision[5], firmware[16]; /* already cleaned; empty if unknown */
    const char *form_factor;
    enum cable_type cable_type;
    uint16_t wavelength_nm;
    float length_meters, temperature_celsius, voltage;
    struct lane_optics {
        float rx_power_dbm, tx_power_dbm, bias_ma;
    } lanes[PHY_MAX_LANES]; /* set only the lanes that the link uses, since the others are dark */
    struct alarm_limits temperature_limits, voltage_limits, rx_limits, tx_limits, bias_limits;
};

struct fec_histogram {
    uint8_t count;
    uint8_t low[FEC_MAX_BINS], high[FEC_MAX_BINS];
    uint64_t codewords[FEC_MAX_BINS];
};

/*
 * Zeroed means that nothing is known. The source sets the names, state, FEC mode and reasons in `row` directly, and
 * stamps it. The functions below set the rest.
 */
struct phy_port {
    struct phy_row row;
    struct ber_tracker ber;
    struct lane_optics optics[PHY_MAX_LANES];
    struct fec_histogram *histogram;
    bool has_optics;
};

struct module_reading module_reading_unknown(void);
/* No light at all is -40 dBm, the least that a module can report. */
float dbm_from_milliwatts(double milliwatts);
/* The bits that a link's lanes carry each second, with the overhead of coding and FEC; 0 if unknown. */
float phy_line_bps(unsigned lanes, unsigned speed);

void phy_take_counts(struct phy_port *port, const struct ber_counts *counts);
/* Replaces all that is known of the module. A new serial number restarts the span of the BERs. */
void phy_take_module(struct phy_port *port, const struct module_reading *module);
/* NULL, or a histogram without bins, forgets it. */
void phy_take_histogram(struct phy_port *port, const struct fec_histogram *histogram);
/* Frees what the port owns, and zeroes it. */
void phy_port_clear(struct phy_port *port);

/* These add the rows of the port's lanes and bins, with the names and times of `row`, to a section of their table. */
void phy_add_lane_rows(const struct phy_port *port, struct section *lanes);
void phy_add_bin_rows(const struct phy_port *port, struct section *bins);
