/* Rows about the physical layer: bit error rates, modules and their light, and switches' temperature and fans. */
#pragma once

#include "model/ber.h"
#include "model/snapshot.h"

enum fec_mode {
    FEC_NONE = 1,
    FEC_FIRECODE,
    FEC_RS, /* Reed-Solomon of an unknown length */
    FEC_RS528,
    FEC_RS544,
    FEC_RS546,
    FEC_RS288,
    FEC_LL271,
    FEC_LL272,
    FEC_MODE_END
};
enum cable_type {
    CABLE_PASSIVE_COPPER = 1,
    CABLE_ACTIVE_COPPER,
    CABLE_ACTIVE_OPTICAL, /* the fibre is fixed to its modules */
    CABLE_TRANSCEIVER,    /* the fibre can be unplugged from the module, and so can be dirty */
    CABLE_UNPLUGGED,
    CABLE_TYPE_END
};
enum down_side { DOWN_LOCAL = 1, DOWN_REMOTE, DOWN_SIDE_END };
enum down_intent { DOWN_INTENDED = 1, DOWN_UNINTENDED, DOWN_INTENT_END };
enum phy_source { PHY_REGISTERS = 1, PHY_EXTENDED_SPEEDS, PHY_ETHTOOL, PHY_HWMON, PHY_SOURCE_END };

/* The module's own alarm limits for one of its monitors. Test each with ROW_HAS. */
struct alarm_limits {
    float low, high;
};

/*
 * One end of a cable. Its errors and received light are those of this end's receiver.
 * - In `phy`, `device` and `port` name a local port. `guid`, `node` and the peer are set where they are known.
 * - In `fabric_phy`, `subnet`, `guid` and `port` name a port of the fabric.
 * - In `peer_phy`, they name the far end of a local port's cable; `device` and `peer_port` name that local port.
 */
struct phy_row {
    struct row head;
    uint64_t guid, peer_guid;
    uint32_t port;

    float ber_seconds, ber_bits; /* a BER that is no bound, times `ber_bits`, is its number of errors */
    float since_clear_seconds;
    float raw_ber_trend;
    uint32_t worst_lane;       /* by raw errors */
    uint32_t fec_worst_bin;    /* the most bad symbols in any codeword since the counters were cleared */
    uint32_t rx_lane, tx_lane; /* the weakest */
    float rx_power_dbm, tx_power_dbm, rx_power_max_dbm, tx_power_max_dbm;
    float temperature_celsius, voltage, bias_ma, bias_min_ma; /* `bias_ma` is the highest lane's */
    struct alarm_limits temperature_limits, voltage_limits, rx_limits, tx_limits, bias_limits;
    float length_meters;
    float chip_temperature_celsius, chip_temperature_limit; /* of a local adapter */
    uint32_t link_downs;

    struct ber raw_ber, effective_ber, symbol_ber;
    struct ber since_clear_raw_ber, since_clear_effective_ber, since_clear_symbol_ber;
    struct ber recent_raw_ber;
    struct ber worst_lane_ber, other_lanes_ber; /* the latter is the median of the other lanes */
    struct counter raw_errors, effective_errors, symbol_errors, retransmissions;

    const char *device, *subnet, *node, *peer_node;
    const char *netdev;                         /* of a local Ethernet port; a bond has a row for each member */
    const char *down_reason, *peer_down_reason; /* of the last time that the link went down */
    const char *diagnosis;                      /* why it is not up now */
    const char *vendor, *part, *revision, *module_firmware, *form_factor;
    const char *cage; /* on the front panel, such as "17" or "17/2" */
    char serial[20];
    uint16_t wavelength_nm;
    uint8_t type, peer_type, peer_port; /* the types are an enum node_type */
    uint8_t state, lanes, speed;        /* as in struct link */
    uint8_t source, ber_basis, fec, cable_type, down_side, down_intent;
    uint8_t chip_nm;
    bool retransmits; /* the link resends codewords that FEC cannot correct (PLR) */
};

/* `device` is set for a local port. Any other port has `guid` instead. A port's rows are adjacent and in order. */
struct phy_lane_row {
    struct row head;
    const char *device, *node, *netdev;
    uint64_t guid, raw_errors;
    uint32_t port, lane;
    float rx_power_dbm, tx_power_dbm, bias_ma;
    struct ber raw_ber;
};

/* Likewise. Codewords since the counters were cleared that had from `low` to `high` bad symbols. */
struct fec_bin_row {
    struct row head;
    const char *device, *node, *netdev;
    uint64_t guid, codewords;
    uint32_t port, bin, low, high;
};

struct switch_vitals_row {
    struct row head;
    const char *subnet, *node;
    uint64_t guid;
    float temperature_celsius, peak_celsius, limit_celsius;
    uint32_t fans, fans_failed, slowest_fan_rpm, fastest_fan_rpm;
    uint32_t supplies, supplies_failed, power_watts; /* uncertain: their layout is not published */
    char failed_fans[48];                            /* their tachometers, such as "3 4" */
    char part[24], serial[28];
};

extern const char *const fec_mode_names[FEC_MODE_END], *const cable_type_names[CABLE_TYPE_END];

/* The most bad symbols that a codeword can have and still be corrected; 0 if unknown. */
unsigned fec_correctable_symbols(enum fec_mode fec);
/* The process of a chip in nanometres, by which NVIDIA lists its BER limits; 0 if unknown. */
uint8_t chip_process_nm(unsigned device_id);

/* Each searches one section, which may be NULL, and returns NULL if it has no such row. */
const struct phy_row *phy_find_local(const struct section *phy, const char *device, uint32_t port);
const struct phy_row *phy_find(const struct section *phy, uint64_t guid, uint32_t port);
/* The far end of a local port's cable, in `peer_phy`. */
const struct phy_row *phy_find_peer(const struct section *peer_phy, const char *device, uint32_t port);

/* These return how many adjacent rows belong to `end`, which may be a row of any of the three tables. */
size_t phy_lanes_of(const struct snapshot *snapshot, const struct phy_row *end, const struct phy_lane_row **first);
size_t phy_bins_of(const struct snapshot *snapshot, const struct phy_row *end, const struct fec_bin_row **first);
