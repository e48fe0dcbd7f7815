/* Decodes the first block of Mellanox's registers. The layouts are those of mstflint's register tables. */
#pragma once

#include "model/phy_port_state.h"

/* Each function may read this many bytes of `reg`. */
enum { REGISTER_BLOCK_BYTES = 220 };

/* Bits `high` to `low` of the big-endian dword at that offset. */
uint32_t register_bits(const uint8_t *reg, size_t offset, unsigned high, unsigned low);

/* PPCNT group 0x16. The caller has set `lanes`. No count is known if the group is empty. */
void decode_bit_errors(const uint8_t *reg, unsigned chip_nm, struct ber_counts *counts);
/* PPCNT group 0x22. False if the link does not retransmit. */
bool decode_retransmissions(const uint8_t *reg, uint64_t *codewords);
/* PPHCR, and then PPCNT group 0x23. */
void decode_histogram_bins(const uint8_t *reg, struct fec_histogram *histogram);
void decode_histogram(const uint8_t *reg, struct fec_histogram *histogram);

/* PDDR pages 0, 1 and 6. */
void decode_fec_mode(const uint8_t *reg, struct phy_row *row);
void decode_diagnosis(const uint8_t *reg, struct phy_row *row);
void decode_last_down(const uint8_t *reg, struct phy_row *row);

/* The module's lane for each lane of a port. The second port of a twin-port OSFP has lanes 4 to 7. */
struct lane_map {
    uint8_t count, module_lanes[PHY_MAX_LANES];
};
/* PMLP. The count is 0 if the register names no lanes, or impossible ones. */
struct lane_map decode_lane_map(const uint8_t *reg);
/* PDDR page 3. Whether lanes beyond the link's width are lit, so that the first ones may be another port's. */
bool module_is_shared(const uint8_t *reg, unsigned lanes);
/*
 * PDDR page 3. `lanes` is the link's width, or 0 if that is unknown. Without a map, the port has the module's first
 * lanes. With one, the light of a lane that it lacks is unknown.
 */
struct module_reading decode_module(const uint8_t *reg, unsigned lanes, const struct lane_map *map);
/* PLLP. NULL if the port has no cage. */
const char *decode_cage(const uint8_t *reg);

/* MTMP, FORE, MSPS and MSGI. */
void decode_temperature(const uint8_t *reg, struct switch_vitals_row *row);
void decode_failed_fans(const uint8_t *reg, struct switch_vitals_row *row);
void decode_supplies(const uint8_t *reg, struct switch_vitals_row *row);
void decode_chassis(const uint8_t *reg, struct switch_vitals_row *row);
