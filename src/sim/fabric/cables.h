/* The physical layer of each cable: its modules, light and bit errors. Healthy values follow from the seed. */
#pragma once

#include "sim/state.h"

enum { SIM_LANES = 4, SIM_FANS = 12, SIM_FEC_BINS = 16 };
enum cable_kind { CABLE_COPPER, CABLE_AOC, CABLE_TRANSCEIVERS };

/* Bit errors at one receiver. */
struct bit_errors {
    double raw[SIM_LANES], effective, symbol;
};

/* How one end differs from a healthy one. */
struct end_faults {
    struct bit_errors past, rates; /* the errors up to `since_s`, and the errors for each bit from then on */
    double since_s;
    double rise;      /* the rates grow by this share of themselves over ten minutes */
    double cleared_s; /* when the counters were cleared, if `was_cleared` */
    struct bit_errors at_clear;
    float tx_loss_db[SIM_LANES], rx_loss_db, celsius;
    unsigned swaps;
    uint8_t down_reason;
    bool was_cleared, is_real_link;
};

struct end_counts {
    double seconds, lane_bits;
    uint64_t raw[SIM_LANES], raw_sum, effective, symbol;
};

struct module {
    enum cable_kind kind;
    const char *part;
    char serial[17];
    unsigned meters;
    float celsius, volts, rx_dbm[SIM_LANES], tx_dbm[SIM_LANES], bias_ma[SIM_LANES];
};

/* Creates them on first use. */
struct end_faults *sim_end_faults(struct port *port);
struct end_counts sim_end_counts(const struct sim *sim, const struct port *port);
void sim_end_histogram(const struct sim *sim, const struct port *port, uint64_t bins[SIM_FEC_BINS]);
/* `port` must have a cable. */
struct module sim_end_module(const struct sim *sim, const struct port *port);
void sim_end_clear_counts(const struct sim *sim, struct port *port);
/* From now on, the receiver has these errors on top of its healthy ones. */
void sim_end_set_rates(const struct sim *sim, struct port *port, struct bit_errors rates);
/* In cable_faults.c. */
void sim_end_plant(struct sim *sim, struct port *port, enum sim_cable_fault fault);
