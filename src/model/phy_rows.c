#include "model/phy_rows.h"

#include "model/fabric_rows.h"

const char *const fec_mode_names[] = { NULL,    "none",  "firecode", "rs",    "rs528",
                                       "rs544", "rs546", "rs288",    "ll271", "ll272" };
const char *const cable_type_names[] = { NULL,          "passive-copper", "active-copper", "active-optical",
                                         "transceiver", "unplugged" };
static const char *const ber_basis_names[] = { NULL, "measured", "since-clear", "estimated" };
static const char *const down_side_names[] = { NULL, "local", "remote" };
static const char *const down_intent_names[] = { NULL, "intended", "unintended" };
static const char *const phy_source_names[] = { NULL, "registers", "extended-speeds", "ethtool", "hwmon" };

unsigned fec_correctable_symbols(enum fec_mode fec)
{
    return fec == FEC_RS544 ? 15 : fec == FEC_RS528 || fec == FEC_LL271 || fec == FEC_LL272 ? 7 : 0;
}

uint8_t chip_process_nm(unsigned device_id)
{
    static const struct {
        uint8_t nm;
        uint16_t device_ids[8];
    } processes[] = {
        { 28, { 0x1013, 0x1015, 0x1017, 0x1019, 0xcb20, 0xcf08 } }, /* ConnectX-4 and 5, Switch-IB */
        { 16, { 0x101b, 0x101d, 0x101f, 0xa2d6, 0xd2f0, 0x1bf0 } }, /* ConnectX-6, BlueField-2, Quantum */
        { 7, { 0x1021, 0xa2dc, 0xd2f2 } },                          /* ConnectX-7, BlueField-3, Quantum-2 */
        { 5, { 0x1023, 0xd2f4 } },                                  /* ConnectX-8, Quantum-3 */
    };
    for (size_t i = 0; i < ARRAY_LEN(processes); i++)
        for (const uint16_t *id = processes[i].device_ids; *id; id++)
            if (*id == device_id)
                return processes[i].nm;
    return 0;
}

const struct phy_row *phy_find_local(const struct section *phy, const char *device, uint32_t port)
{
    SECTION_EACH (const struct phy_row, row, phy)
        if (row->device == device && row->port == port)
            return row;
    return NULL;
}

const struct phy_row *phy_find(const struct section *phy, uint64_t guid, uint32_t port)
{
    SECTION_EACH (const struct phy_row, row, phy)
        if (guid && row->guid == guid && row->port == port)
            return row;
    return NULL;
}

const struct phy_row *phy_find_peer(const struct section *peer_phy, const char *device, uint32_t port)
{
    SECTION_EACH (const struct phy_row, row, peer_phy)
        if (row->device == device && row->peer_port == port)
            return row;
    return NULL;
}

/* Rows of `phy` have no subnet, and their lanes and bins go by device. */
static bool belongs_to(const struct phy_row *end, const char *device, const char *netdev, uint64_t guid, uint32_t port)
{
    return port == end->port && netdev == end->netdev &&
           (end->subnet ? !device && guid == end->guid : device == end->device);
}

size_t phy_lanes_of(const struct snapshot *snapshot, const struct phy_row *end, const struct phy_lane_row **first)
{
    size_t count = 0;

    SECTION_EACH (const struct phy_lane_row, row,
                  snapshot->sections[end->device ? TABLE_PHY_LANES : TABLE_FABRIC_PHY_LANES]) {
        if (!belongs_to(end, row->device, row->netdev, row->guid, row->port) && count)
            break;
        if (belongs_to(end, row->device, row->netdev, row->guid, row->port) && !count++)
            *first = row;
    }
    return count;
}

size_t phy_bins_of(const struct snapshot *snapshot, const struct phy_row *end, const struct fec_bin_row **first)
{
    size_t count = 0;

    SECTION_EACH (const struct fec_bin_row, row,
                  snapshot->sections[end->device ? TABLE_FEC_HISTOGRAM : TABLE_FABRIC_FEC_HISTOGRAM]) {
        if (!belongs_to(end, row->device, row->netdev, row->guid, row->port) && count)
            break;
        if (belongs_to(end, row->device, row->netdev, row->guid, row->port) && !count++)
            *first = row;
    }
    return count;
}

#define PORT_FIELD MEMBER(port), "PORT", "Port number", WIDTH(4), .flags = FIELD_KEY
#define AGE_FIELD \
    DERIVED("age_seconds", head, row_age_value), "AGE", "Time since the row was read", UNIT(SECONDS), \
        .restore = row_restore_age
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): `member` is part of a designator. */
#define BER_FIELDS(member, title, help, ...) \
    { DERIVED(#member, member, ber_value), title, help, UNIT(BER), KEPT_IN(member.value), __VA_ARGS__ }, \
    { MEMBER_AS(#member "_is_bound", member.is_bound), title "<", \
      "Whether `" #member "` is only an upper bound, because no error was seen" }
#define LIMIT_FIELDS(member, name, suffix, title, what, unit) \
    { MEMBER_AS(name "_low_" suffix, member.low), title "LOW", "The module's own low alarm for " what, UNIT(unit) }, \
    { MEMBER_AS(name "_high_" suffix, member.high), title "HIGH", "The module's own high alarm for " what, UNIT(unit) }
/* NOLINTEND(bugprone-macro-parentheses) */

#define PHY_FIELDS \
    { MEMBER(type), "TYPE", "Kind of node", NAMES(node_type_names) }, \
    { MEMBER(cage), "CAGE", "Number of the cage on the front panel, and of the connector in it; read for one cable" }, \
    { MEMBER(peer_guid), "PEERGUID", "GUID of the node at the far end", UNIT(GUID) }, \
    { MEMBER(peer_node), "PEER", "Name of the node at the far end", WIDTH(12), DROP(5) }, \
    { MEMBER(peer_port), "PEER PORT", "Port number at the far end", WIDTH(3), DROP(5) }, \
    { MEMBER(peer_type), "PEERTYPE", "Kind of node at the far end", NAMES(node_type_names) }, \
    { MEMBER(state), "STATE", "Logical state of the port", NAMES(port_state_names) }, \
    { MEMBER_AS("width", lanes), "LANES", "Active lanes" }, \
    { MEMBER(speed), "SPEED", "Active speed of each lane", RANKS(speed_names) }, \
    { MEMBER(fec), "FEC", "Forward error correction in use", WIDTH(8), DROP(8), NAMES(fec_mode_names) }, \
    { MEMBER(retransmits), "PLR", "Whether the link is known to resend codewords that FEC cannot correct" }, \
    { MEMBER(chip_nm), "NM", "Process of the chip in nanometres, on which the published BER limits depend" }, \
    { MEMBER(source), "SOURCE", "Where the error counts come from", NAMES(phy_source_names) }, \
    BER_FIELDS(raw_ber, "RAWBER", "Bit error rate before FEC", WIDTH(8)), \
    BER_FIELDS(effective_ber, "EFFBER", "Bit error rate after FEC", WIDTH(8), DROP(1)), \
    BER_FIELDS(symbol_ber, "SYMBER", "Bit error rate after FEC and retransmission", WIDTH(8), DROP(3)), \
    { MEMBER(ber_seconds), "SPAN", "Time that the bit error rates cover", WIDTH(6), DROP(2), UNIT(SECONDS) }, \
    { MEMBER(ber_bits), "BITS", "Bits received in that time; the metric is in bytes", UNIT(COUNT), \
      .metric = "ber_span_bytes", .metric_scale = 1.0 / 8 }, \
    { MEMBER(ber_basis), "BASIS", \
      "Whether the bit error rates are measured between readings, are firmware's average since its counters were " \
      "cleared, or are estimated from counts of symbols and blocks", WIDTH(11), DROP(6), NAMES(ber_basis_names) }, \
    BER_FIELDS(recent_raw_ber, "RECENT", "Raw bit error rate of the last one or two minutes, or the last two readings", \
               WIDTH(0)), \
    { MEMBER(raw_ber_trend), "TREND", "The recent raw bit error rate as a multiple of the rate before it", WIDTH(6), \
      DROP(4), UNIT(FACTOR) }, \
    BER_FIELDS(since_clear_raw_ber, "AVGRAW", "Raw bit error rate since the counters were cleared", WIDTH(0)), \
    BER_FIELDS(since_clear_effective_ber, "AVGEFF", "Effective bit error rate since the counters were cleared", \
               WIDTH(0)), \
    BER_FIELDS(since_clear_symbol_ber, "AVGSYM", "Symbol bit error rate since the counters were cleared", WIDTH(0)), \
    { MEMBER(since_clear_seconds), "CLEARED", "Time since the counters were cleared", UNIT(SECONDS) }, \
    { MEMBER(worst_lane), "WORSTLANE", "The lane with the most raw errors, counted from 0" }, \
    BER_FIELDS(worst_lane_ber, "WORSTBER", "Raw bit error rate of the worst lane", WIDTH(0)), \
    BER_FIELDS(other_lanes_ber, "OTHERBER", "Median raw bit error rate of the other lanes", WIDTH(0)), \
    { MEMBER(raw_errors), "RAWERR", "Bits that arrived wrong", UNIT(COUNT) }, \
    { MEMBER(effective_errors), "EFFERR", "Bits that were still wrong after FEC", ERROR_COUNT }, \
    { MEMBER(symbol_errors), "SYMERR", "Bits that were still wrong after FEC and retransmission", ERROR_COUNT }, \
    { MEMBER(retransmissions), "RESENT", "Codewords that this end sent again", UNIT(COUNT) }, \
    { RATE_OF("retransmissions_per_s", retransmissions), "RESENT/s", "Rate of codewords that this end sent again", \
      UNIT(PER_SECOND) }, \
    { MEMBER(fec_worst_bin), "WORSTBIN", "The most bad symbols in one codeword since the counters were cleared" }, \
    { MEMBER(link_downs), "DOWNS", "Times that the link went down", ERROR_COUNT }, \
    { MEMBER(down_reason), "REASON", "Why the link last went down, as this end saw it" }, \
    { MEMBER(peer_down_reason), "PEERREASON", "Why the link last went down, as the far end reported it" }, \
    { MEMBER(down_side), "SIDE", "Whose receiver took the link down", NAMES(down_side_names) }, \
    { MEMBER(down_intent), "INTENT", "Whether the link was taken down on purpose", NAMES(down_intent_names) }, \
    { MEMBER(diagnosis), "DIAGNOSIS", "Why the link is not up now" }, \
    { MEMBER(cable_type), "CABLE", "Kind of cable or module", WIDTH(14), DROP(7), NAMES(cable_type_names) }, \
    { MEMBER(form_factor), "FORM", "Form factor of the module, such as OSFP" }, \
    { MEMBER(length_meters), "METERS", "Length of the cable in metres" }, \
    { MEMBER(wavelength_nm), "WAVE", "Wavelength of the laser in nanometres" }, \
    { MEMBER(vendor), "VENDOR", "Maker of the module" }, \
    { MEMBER(part), "PART", "Part number of the module", WIDTH(16), DROP(9) }, \
    { MEMBER(revision), "REV", "Revision of the module" }, \
    { MEMBER(serial), "SERIAL", "Serial number of the module", WIDTH(16), DROP(10) }, \
    { MEMBER(module_firmware), "MODFW", "Firmware version of the module" }, \
    { MEMBER(temperature_celsius), "TEMP", "Temperature of the module", WIDTH(6), DROP(2), UNIT(CELSIUS) }, \
    LIMIT_FIELDS(temperature_limits, "temperature", "celsius", "TEMP", "temperature", CELSIUS), \
    { MEMBER(rx_power_dbm), "RXPOWER", "Light received on the weakest lane", WIDTH(9), DROP(1), UNIT(DBM) }, \
    { MEMBER(rx_lane), "RXLANE", "The lane that receives the least light, counted from 0" }, \
    { MEMBER(rx_power_max_dbm), "RXMAX", "Light received on the strongest lane", UNIT(DBM) }, \
    LIMIT_FIELDS(rx_limits, "rx_power", "dbm", "RX", "received light", DBM), \
    { MEMBER(tx_power_dbm), "TXPOWER", "Light sent on the weakest lane", WIDTH(9), DROP(3), UNIT(DBM) }, \
    { MEMBER(tx_lane), "TXLANE", "The lane that sends the least light, counted from 0" }, \
    { MEMBER(tx_power_max_dbm), "TXMAX", "Light sent on the strongest lane", UNIT(DBM) }, \
    LIMIT_FIELDS(tx_limits, "tx_power", "dbm", "TX", "sent light", DBM), \
    { MEMBER(bias_ma), "BIAS", "Highest bias current of the lanes' lasers, in mA" }, \
    { MEMBER(bias_min_ma), "BIASMIN", "Lowest bias current of the lanes' lasers, in mA" }, \
    LIMIT_FIELDS(bias_limits, "bias", "ma", "BIAS", "bias current, in mA", PLAIN), \
    { MEMBER_AS("supply_volts", voltage), "VOLTS", "Supply voltage of the module" }, \
    LIMIT_FIELDS(voltage_limits, "supply", "volts", "VOLTS", "supply voltage", PLAIN)
/* clang-format on */

#define ROW struct phy_row
#define DEVICE_FIELD MEMBER(device), "DEVICE"
#define GUID_FIELD MEMBER(guid), "GUID", "Node GUID", UNIT(GUID)
#define NETDEV_FIELD \
    MEMBER(netdev), "NETDEV", "Interface of an Ethernet port of this host, or member of its bond", WIDTH(8), DROP(4), \
        .flags = FIELD_KEY
#define NODE_FIELD MEMBER(node), "NODE", "Name of the node"
static const struct field phy_fields[] = {
    { DEVICE_FIELD, "RDMA device", WIDTH(10), .flags = FIELD_KEY },
    { PORT_FIELD },
    { NETDEV_FIELD },
    { GUID_FIELD },
    { NODE_FIELD },
    PHY_FIELDS,
    { MEMBER(chip_temperature_celsius), "CHIPTEMP", "Temperature of the adapter's chip", UNIT(CELSIUS) },
    { MEMBER_AS("chip_temperature_high_celsius", chip_temperature_limit), "CHIPHIGH",
      "Critical temperature of the adapter's chip", UNIT(CELSIUS) },
    { AGE_FIELD },
    { STALE_FIELD },
};
const struct table phy_table = { "phy", "Bit error rates and modules of this host's ports",
                                 TABLE_DEFAULT | TABLE_RATES | TABLE_COUNTED, FIELDS(phy_fields) };

static const struct field fabric_phy_fields[] = {
    { MEMBER(subnet), "SUBNET", "The subnet, named after the first local port on it", .flags = FIELD_KEY },
    { GUID_FIELD, .flags = FIELD_KEY },
    { NODE_FIELD, WIDTH(12) },
    { PORT_FIELD },
    PHY_FIELDS,
    { AGE_FIELD },
    { STALE_FIELD },
};
const struct table fabric_phy_table = { "fabric_phy", "Bit error rates and modules at each end of each cable",
                                        TABLE_DEFAULT | TABLE_FABRIC | TABLE_RATES | TABLE_COUNTED,
                                        FIELDS(fabric_phy_fields) };

static const struct field peer_phy_fields[] = {
    { MEMBER(subnet), "SUBNET", "The local port that the cable comes from", .flags = FIELD_KEY },
    { DEVICE_FIELD, "RDMA device of that local port", WIDTH(10) },
    { GUID_FIELD, .flags = FIELD_KEY },
    { NODE_FIELD, WIDTH(12) },
    { PORT_FIELD },
    PHY_FIELDS,
    { AGE_FIELD },
    { STALE_FIELD },
};
const struct table peer_phy_table = { "peer_phy", "Bit error rates and modules at the far ends of this host's cables",
                                      TABLE_DEFAULT | TABLE_RATES | TABLE_COUNTED, FIELDS(peer_phy_fields) };
#undef ROW

/* clang-format off */
#define END_FIELDS \
    { DEVICE_FIELD, "RDMA device, for a port of this host", WIDTH(10), .flags = FIELD_KEY }, \
    { MEMBER(guid), "GUID", "GUID of the node, for a port elsewhere in the fabric", UNIT(GUID), .flags = FIELD_KEY }, \
    { MEMBER(node), "NODE", "Name of the node, for a port elsewhere in the fabric", WIDTH(12) }, \
    { PORT_FIELD }, \
    { NETDEV_FIELD }
/* clang-format on */

#define ROW struct phy_lane_row
static const struct field lane_fields[] = {
    END_FIELDS,
    { MEMBER(lane), "LANE", "Physical lane, counted from 0", WIDTH(4), .flags = FIELD_KEY },
    BER_FIELDS(raw_ber, "RAWBER", "Bit error rate of the lane before FEC, over its port's `ber_seconds`", WIDTH(8)),
    { MEMBER(raw_errors), "RAWERR", "Bits that arrived wrong on the lane", WIDTH(8), DROP(2), UNIT(COUNT) },
    { MEMBER(rx_power_dbm), "RXPOWER", "Light received", WIDTH(9), UNIT(DBM) },
    { MEMBER(tx_power_dbm), "TXPOWER", "Light sent", WIDTH(9), UNIT(DBM) },
    { MEMBER(bias_ma), "BIAS", "Bias current of the laser, in mA", WIDTH(6), DROP(1) },
    { STALE_FIELD },
};
const struct table phy_lanes_table = { "phy_lanes", "Errors and light on each lane of this host's cables", TABLE_RATES,
                                       FIELDS(lane_fields) };
const struct table fabric_phy_lanes_table = { "fabric_phy_lanes", "Errors and light on each lane of each cable",
                                              TABLE_FABRIC | TABLE_RATES, FIELDS(lane_fields) };
#undef ROW

#define ROW struct fec_bin_row
static const struct field bin_fields[] = {
    END_FIELDS,
    { MEMBER(bin), "BIN", "Number of the bin, counted from 0", WIDTH(3), .flags = FIELD_KEY },
    { MEMBER_AS("bad_symbols_from", low), "FROM", "The fewest bad symbols in a codeword of this bin", WIDTH(4) },
    { MEMBER_AS("bad_symbols_to", high), "TO", "The most bad symbols in a codeword of this bin", WIDTH(4) },
    { MEMBER(codewords), "CODEWORDS", "Such codewords since the counters were cleared", WIDTH(9), UNIT(COUNT) },
    { STALE_FIELD },
};
const struct table fec_histogram_table = { "fec_histogram",
                                           "Codewords by their number of bad symbols, on this host's cables", 0,
                                           FIELDS(bin_fields) };
const struct table fabric_fec_histogram_table = { "fabric_fec_histogram",
                                                  "Codewords by their number of bad symbols, on each cable",
                                                  TABLE_FABRIC, FIELDS(bin_fields) };
#undef ROW

#define ROW struct switch_vitals_row
static const struct field vitals_fields[] = {
    { MEMBER(subnet), "SUBNET", "The subnet, named after the first local port on it", .flags = FIELD_KEY },
    { GUID_FIELD, .flags = FIELD_KEY },
    { NODE_FIELD, WIDTH(16) },
    { MEMBER(temperature_celsius), "TEMP", "Temperature of the switch's chip", WIDTH(6), UNIT(CELSIUS) },
    { MEMBER_AS("temperature_peak_celsius", peak_celsius), "PEAK", "Highest temperature that the chip has had",
      WIDTH(6), DROP(2), UNIT(CELSIUS) },
    { MEMBER_AS("temperature_high_celsius", limit_celsius), "HIGH", "The chip's own threshold for a high temperature",
      WIDTH(6), DROP(1), UNIT(CELSIUS) },
    { MEMBER(fans), "FANS", "Number of fan tachometers", WIDTH(4) },
    { MEMBER(fans_failed), "BADFANS", "Fans that the switch finds too slow or too fast", WIDTH(7), ERROR_COUNT },
    { MEMBER(failed_fans), "WHICH", "The tachometers of those fans, counted from 0" },
    { MEMBER(slowest_fan_rpm), "MINRPM", "Speed of the slowest fan", WIDTH(6), DROP(3) },
    { MEMBER(fastest_fan_rpm), "MAXRPM", "Speed of the fastest fan", WIDTH(6), DROP(3) },
    { MEMBER_AS("supplies_uncertain", supplies), "PSUS?",
      "Power supplies present; uncertain, since the register's layout is not published", WIDTH(5), DROP(4) },
    { MEMBER_AS("supplies_failed_uncertain", supplies_failed), "BADPSUS?",
      "Power supplies that are present but give no DC power; likewise uncertain", WIDTH(8), DROP(4), ERROR_COUNT },
    { MEMBER_AS("power_watts_uncertain", power_watts), "WATTS?", "Power that the supplies give; likewise uncertain",
      WIDTH(6), DROP(5) },
    { MEMBER(part), "PART", "Part number of the switch", WIDTH(14), DROP(6) },
    { MEMBER(serial), "SERIAL", "Serial number of the switch", WIDTH(14), DROP(6) },
    { AGE_FIELD },
    { STALE_FIELD },
};
const struct table switch_vitals_table = { "switch_vitals", "Temperature, fans and power supplies of switches",
                                           TABLE_DEFAULT | TABLE_FABRIC, FIELDS(vitals_fields) };
#undef ROW
