#include "backend/fabric/register_layouts.h"

#include "backend/mad/packet.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* A range of codes, and what they mean. */
struct meaning {
    uint16_t first, last;
    const char *text;
};

static const struct meaning down_reasons[] = {
    { 1, 1, "unknown" },
    { 2, 2, "high BER" },
    { 3, 3, "lost block lock" },
    { 4, 4, "lost lane alignment" },
    { 5, 5, "lost FEC sync" },
    { 6, 6, "lost PLL lock" },
    { 7, 7, "FIFO overflow" },
    { 9, 9, "too many minor errors" },
    { 10, 10, "retransmission timeout" },
    { 11, 11, "heartbeat errors" },
    { 12, 12, "credit watchdog" },
    { 13, 13, "link integrity errors" },
    { 14, 14, "buffer overrun" },
    { 16, 16, "command, with high BER" },
    { 18, 18, "command, with high BER" },
    { 15, 17, "command" },
    { 22, 22, "command" },
    { 20, 20, "remote fault" },
    { 21, 21, "the peer retrained" },
    { 23, 23, "cable unplugged" },
    { 24, 24, "cable unreadable" },
    { 25, 25, "module too hot" },
    { 26, 26, "module over current" },
    { 27, 27, "module over its power budget" },
    { 28, 28, "fast recovery for raw BER" },
    { 29, 29, "fast recovery for effective BER" },
    { 30, 30, "fast recovery for symbol BER" },
    { 31, 31, "fast recovery for credits" },
    { 32, 32, "the peer went to sleep" },
    { 33, 33, "the peer was disabled" },
    { 34, 34, "the peer was disabled and locked" },
    { 35, 35, "the peer was too hot" },
    { 36, 36, "the peer was forced down" },
    { 37, 37, "the peer was reset" },
    { 43, 43, "too many recoveries" },
    { 45, 45, "bandwidth loss" },
    { 47, 47, "high symbol error rate" },
    { 60, 60, "module reset" },
    { 0 },
};

static const struct meaning diagnoses[] = {
    { 1, 1, "closed by command" },
    { 2, 4, "negotiation failed" },
    { 38, 39, "negotiation failed" },
    { 69, 69, "negotiation failed" },
    { 5, 8, "link training failed" },
    { 62, 66, "link training failed" },
    { 9, 13, "the two ends do not match" },
    { 14, 14, "remote fault" },
    { 15, 15, "poor signal" },
    { 17, 17, "poor signal" },
    { 42, 42, "poor signal" },
    { 48, 49, "poor signal" },
    { 52, 52, "poor signal" },
    { 16, 16, "wrong type of cable" },
    { 24, 32, "wrong type of cable" },
    { 34, 35, "speed reduced" },
    { 57, 57, "no signal" },
    { 60, 60, "no partner" },
    { 70, 70, "BER too high" },
    { 1024, 1024, "cable unplugged" },
    { 1025, 1025, "unsupported cable" },
    { 1029, 1029, "unsupported cable" },
    { 1026, 1026, "the module's I2C bus is stuck" },
    { 1027, 1027, "bad module EEPROM" },
    { 1030, 1030, "module too hot" },
    { 1031, 1031, "short circuit in the module" },
    { 1032, 1032, "module over its power budget" },
    { 1035, 1035, "module over its power budget" },
    { 0 },
};

/* Code 0 means nothing to report. A code without words is shown as its number. */
static const char *meaning_of(const struct meaning *meanings, unsigned code)
{
    char text[24];

    for (; meanings->text; meanings++)
        if (code >= meanings->first && code <= meanings->last)
            return name_of(meanings->text);
    return code ? name_of(FORMAT(text, "code %u", code)) : NULL;
}

uint32_t register_bits(const uint8_t *reg, size_t offset, unsigned high, unsigned low)
{
    return (uint32_t)(bytes_get(reg, offset, 4) >> low & ((UINT64_C(2) << (high - low)) - 1));
}

static void set_count(struct ber_counts *counts, enum ber_kind kind, uint64_t errors)
{
    if (errors != UINT64_MAX)
        ber_counts_set(counts, kind, errors);
}

/* Firmware that has a count also gives its BER, which is 15E-255 for no errors. So two zeros mean that it has none. */
static void take_optional_count(const uint8_t *reg, size_t count_at, size_t ber_at, struct ber_counts *counts,
                                enum ber_kind kind)
{
    if (bytes_get(reg, count_at, 8) || register_bits(reg, ber_at, 15, 0))
        set_count(counts, kind, bytes_get(reg, count_at, 8));
}

void decode_bit_errors(const uint8_t *reg, unsigned chip_nm, struct ber_counts *counts)
{
    enum { MILLISECONDS = 0x08, BITS = 0x10, SYMBOL = 0x18, CORRECTED = 0x20, LANES = 0x28 };
    enum { EFFECTIVE_BER = 0x6c, SYMBOL_BER = 0x70, EFFECTIVE = 0x84 };
    uint64_t raw = 0, corrected = bytes_get(reg, CORRECTED, 8);
    bool overflowed = false;

    counts->since_clear_ms = bytes_get(reg, MILLISECONDS, 8);
    counts->bits = bytes_get(reg, BITS, 8);
    if ((!counts->since_clear_ms && !counts->bits) || counts->bits == UINT64_MAX)
        return;
    for (size_t lane = 0; lane < PHY_MAX_LANES; lane++)
        overflowed |= __builtin_add_overflow(raw, bytes_get(reg, LANES + 8 * lane, 8), &raw);
    /* Firmware that does not count by lane still counts the bits that FEC corrected. */
    for (size_t lane = 0; (raw || !corrected) && lane < MIN(counts->lanes, PHY_MAX_LANES); lane++)
        set_count(counts, BER_LANE_0 + (unsigned)lane, bytes_get(reg, LANES + 8 * lane, 8));
    if (!overflowed)
        set_count(counts, BER_RAW, raw ? raw : corrected);
    /* EDR chips have one count of errors after FEC, where newer chips have their symbol errors. */
    if (chip_nm == 28) {
        set_count(counts, BER_EFFECTIVE, bytes_get(reg, SYMBOL, 8));
        return;
    }
    take_optional_count(reg, EFFECTIVE, EFFECTIVE_BER, counts, BER_EFFECTIVE);
    take_optional_count(reg, SYMBOL, SYMBOL_BER, counts, BER_SYMBOL);
}

bool decode_retransmissions(const uint8_t *reg, uint64_t *codewords)
{
    enum { SENT = 0x20, RESENT = 0x28 };

    *codewords = bytes_get(reg, RESENT, 8);
    return *codewords || bytes_get(reg, SENT, 8);
}

void decode_histogram_bins(const uint8_t *reg, struct fec_histogram *histogram)
{
    unsigned count = register_bits(reg, 0x00, 31, 28) ? register_bits(reg, 0x04, 23, 16) : 0;

    *histogram = (struct fec_histogram){ .count = (uint8_t)MIN(count, FEC_MAX_BINS) };
    for (size_t bin = 0; bin < histogram->count; bin++) {
        histogram->low[bin] = (uint8_t)register_bits(reg, 0x10 + 4 * bin, 5, 0);
        histogram->high[bin] = (uint8_t)register_bits(reg, 0x10 + 4 * bin, 21, 16);
    }
}

void decode_histogram(const uint8_t *reg, struct fec_histogram *histogram)
{
    for (size_t bin = 0; bin < histogram->count; bin++)
        histogram->codewords[bin] = bytes_get(reg, 0x08 + 8 * bin, 8);
}

void decode_fec_mode(const uint8_t *reg, struct phy_row *row)
{
    enum { ACTIVE = 3, NO_PLR = false, PLR = true };
    static const struct {
        uint8_t fec;
        bool retransmits;
    } modes[] = {
        [0] = { FEC_NONE, NO_PLR },  [1] = { FEC_FIRECODE, NO_PLR }, [2] = { FEC_RS528, NO_PLR },
        [3] = { FEC_LL271, NO_PLR }, [4] = { FEC_RS544, NO_PLR },    [5] = { FEC_RS546, PLR },
        [6] = { FEC_RS544, NO_PLR }, [7] = { FEC_RS544, NO_PLR },    [8] = { FEC_RS546, PLR },
        [9] = { FEC_LL272, NO_PLR }, [10] = { FEC_LL272, NO_PLR },   [11] = { FEC_RS544, PLR },
        [12] = { FEC_RS544, PLR },   [13] = { FEC_LL271, PLR },      [14] = { FEC_LL272, PLR },
        [15] = { FEC_LL272, PLR },   [16] = { FEC_RS288, PLR },      [17] = { FEC_RS288, PLR },
        [18] = { FEC_RS288, PLR },
    };
    unsigned code = register_bits(reg, 0x24, 31, 16);
    bool is_known = register_bits(reg, 0x0c, 31, 24) == ACTIVE && code < ARRAY_LEN(modes);

    row->fec = is_known ? modes[code].fec : 0;
    row->retransmits = is_known && modes[code].retransmits;
}

void decode_diagnosis(const uint8_t *reg, struct phy_row *row)
{
    enum { BUSY = 128, NO_DATA = 1023 };
    unsigned code = register_bits(reg, 0x0c, 15, 0);

    row->diagnosis = code == BUSY || code == NO_DATA ? NULL : meaning_of(diagnoses, code);
}

void decode_last_down(const uint8_t *reg, struct phy_row *row)
{
    unsigned side = register_bits(reg, 0x08, 3, 0), intent = register_bits(reg, 0x08, 7, 4);

    row->down_side = side < DOWN_SIDE_END ? (uint8_t)side : 0;
    row->down_intent = intent < DOWN_INTENT_END ? (uint8_t)intent : 0;
    row->down_reason = meaning_of(down_reasons, register_bits(reg, 0x0c, 7, 0));
    row->peer_down_reason = meaning_of(down_reasons, register_bits(reg, 0x10, 7, 0));
}

/* Text is padded with spaces or NULs, on either side. */
static void take_text(char *out, size_t size, const uint8_t *bytes, size_t length)
{
    for (; length && (!*bytes || *bytes == ' '); length--)
        bytes++;
    length = strnlen((const char *)bytes, length);
    /* An EEPROM that was never written reads as all ones. */
    while (length && (bytes[length - 1] == ' ' || bytes[length - 1] == 0xff))
        length--;
    text_clean(out, size, (const char *)bytes, length);
}
#define TAKE_TEXT(array, reg, offset, length) take_text(array, sizeof(array), (reg) + (offset), length)

static enum cable_type cable_type_of(const uint8_t *reg)
{
    enum { ACTIVE_CABLE = 1, SEPARABLE_OPTICS, PASSIVE_OR_LINEAR, UNPLUGGED };
    unsigned technology = register_bits(reg, 0x08, 31, 24);
    bool is_active_copper = (technology >= 0x0c && technology <= 0x0f) || (technology >= 0x12 && technology <= 0x14);

    switch (register_bits(reg, 0x0c, 31, 28)) {
    case ACTIVE_CABLE:
        return is_active_copper ? CABLE_ACTIVE_COPPER : CABLE_ACTIVE_OPTICAL;
    case SEPARABLE_OPTICS:
        return CABLE_TRANSCEIVER;
    case PASSIVE_OR_LINEAR:
        return is_active_copper ? CABLE_ACTIVE_COPPER : CABLE_PASSIVE_COPPER;
    case UNPLUGGED:
        return CABLE_UNPLUGGED;
    default:
        return 0;
    }
}

static void take_identity(const uint8_t *reg, struct module_reading *module)
{
    static const char *const forms[] = { "QSFP28",  "QSFP+", "SFP",  [5] = "SFP-DD",
                                         "QSFP-DD", "QSFP",  "OSFP", [10] = "DSFP" };
    static const float cmis_meters[] = { 0.1F, 1, 10, 100 };
    unsigned form = register_bits(reg, 0x0c, 15, 8), length = register_bits(reg, 0x0c, 23, 16);
    bool is_cmis = (form >= 5 && form <= 8) || form == 10;
    float meters = is_cmis ? (float)(length & 0x3f) * cmis_meters[length >> 6] : (float)length;

    TAKE_TEXT(module->vendor, reg, 0x1c, 16);
    TAKE_TEXT(module->part, reg, 0x2c, 16);
    TAKE_TEXT(module->revision, reg, 0x3c, 4);
    TAKE_TEXT(module->serial, reg, 0x44, 16);
    if (register_bits(reg, 0x40, 31, 0))
        FORMAT(module->firmware, "%u.%u.%u", reg[0x40], reg[0x41], register_bits(reg, 0x40, 15, 0));
    module->form_factor = module->cable_type && form < ARRAY_LEN(forms) ? name_of(forms[form]) : NULL;
    module->length_meters = meters > 0 ? meters : NAN;
}

enum module_offset { RX_POWER = 0x58, TX_POWER = 0x68, BIAS = 0x78, RX_ALARMS = 0x90, TX_ALARMS = 0x94 };

static float unsigned_at(const uint8_t *reg, size_t offset)
{
    return (float)bytes_get(reg, offset, 2);
}

static float signed_at(const uint8_t *reg, size_t offset)
{
    return (int16_t)bytes_get(reg, offset, 2);
}

enum power_unit { POWER_UNKNOWN, POWER_WHOLE_DBM, POWER_MICROWATTS };

/* We ask for microwatts, but older firmware answers in whole dBm. No limit or reading is above 40 dBm. */
static enum power_unit power_unit_of(const uint8_t *reg)
{
    static const size_t offsets[] = { RX_ALARMS, TX_ALARMS, RX_ALARMS + 2, TX_ALARMS + 2, RX_POWER, TX_POWER };
    enum power_unit unit = POWER_UNKNOWN;

    for (size_t i = 0; i < ARRAY_LEN(offsets); i++) {
        float value = signed_at(reg, offsets[i]);
        if (value > 40)
            return POWER_MICROWATTS;
        unit = value < 0 || (i < 2 && value > 0) ? POWER_WHOLE_DBM : unit;
    }
    return unit;
}

static float power_at(const uint8_t *reg, size_t offset, enum power_unit unit)
{
    if (unit == POWER_MICROWATTS)
        return dbm_from_milliwatts(unsigned_at(reg, offset) / 1000);
    return unit && fabsf(signed_at(reg, offset)) <= 40 ? signed_at(reg, offset) : NAN;
}

enum { HAS_TEMPERATURE = 1, HAS_VOLTAGE = 2, HAS_TX = 4, HAS_RX = 8, HAS_BIAS = 16 };

struct lane_map decode_lane_map(const uint8_t *reg)
{
    unsigned width = register_bits(reg, 0x00, 7, 0), taken = 0;
    bool has_rx_lanes = register_bits(reg, 0x00, 31, 31);
    struct lane_map map = { 0 };

    for (; map.count < MIN(width, PHY_MAX_LANES); map.count++) {
        size_t at = 0x04 + 4 * (size_t)map.count;
        unsigned lane = has_rx_lanes ? register_bits(reg, at, 27, 24) : register_bits(reg, at, 19, 16);
        if (lane >= PHY_MAX_LANES || taken >> lane & 1)
            return (struct lane_map){ 0 };
        taken |= 1U << lane;
        map.module_lanes[map.count] = (uint8_t)lane;
    }
    return map;
}

static bool is_lit(const uint8_t *reg, size_t lane)
{
    return bytes_get(reg, TX_POWER + 2 * lane, 2) || bytes_get(reg, BIAS + 2 * lane, 2);
}

bool module_is_shared(const uint8_t *reg, unsigned lanes)
{
    for (size_t lane = lanes; lanes && lane < PHY_MAX_LANES; lane++)
        if (is_lit(reg, lane))
            return true;
    return false;
}

static void take_light(const uint8_t *reg, unsigned monitors, unsigned lanes, const struct lane_map *map,
                       struct module_reading *module)
{
    enum { BIAS_ALARMS = 0x98 };
    enum power_unit unit = power_unit_of(reg), rx = monitors & HAS_RX ? unit : 0, tx = monitors & HAS_TX ? unit : 0;
    float bias_ma = monitors & HAS_BIAS ? 0.002F * (float)(1 << register_bits(reg, 0xa0, 11, 10)) : NAN;

    for (size_t lane = 0; lane < (map ? map->count : PHY_MAX_LANES); lane++) {
        size_t source = map ? map->module_lanes[lane] : lane;
        /* Where the width is unknown, a lane with no light sent and no current is taken to be unused. */
        if (lanes ? lane >= lanes : !is_lit(reg, source))
            continue;
        module->lanes[lane] = (struct lane_optics){ .rx_power_dbm = power_at(reg, RX_POWER + 2 * source, rx),
                                                    .tx_power_dbm = power_at(reg, TX_POWER + 2 * source, tx),
                                                    .bias_ma = unsigned_at(reg, BIAS + 2 * source) * bias_ma };
    }
    module->rx_limits.high = power_at(reg, RX_ALARMS, rx);
    module->rx_limits.low = power_at(reg, RX_ALARMS + 2, rx);
    module->tx_limits.high = power_at(reg, TX_ALARMS, tx);
    module->tx_limits.low = power_at(reg, TX_ALARMS + 2, tx);
    module->bias_limits.high = unsigned_at(reg, BIAS_ALARMS) * bias_ma;
    module->bias_limits.low = unsigned_at(reg, BIAS_ALARMS + 2) * bias_ma;
    module->wavelength_nm = (uint16_t)register_bits(reg, 0x9c, 15, 0);
}

/* Firmware from before the mask of monitors leaves it at zero, so then go by which readings are not zero. */
static unsigned monitors_of(const uint8_t *reg)
{
    unsigned mask = register_bits(reg, 0xa4, 12, 8);

    if (mask)
        return mask;
    return (register_bits(reg, 0x54, 31, 16) ? HAS_TEMPERATURE : 0) |
           (register_bits(reg, 0x54, 15, 0) ? HAS_VOLTAGE : 0) | (bytes_get(reg, TX_POWER, 8) ? HAS_TX : 0) |
           (bytes_get(reg, RX_POWER, 8) ? HAS_RX : 0) | (bytes_get(reg, BIAS, 8) ? HAS_BIAS : 0);
}

struct module_reading decode_module(const uint8_t *reg, unsigned lanes, const struct lane_map *map)
{
    enum { TEMPERATURE = 0x54, VOLTAGE = 0x56, TEMPERATURE_ALARMS = 0x88, VOLTAGE_ALARMS = 0x8c };
    struct module_reading module = module_reading_unknown();
    unsigned monitors = monitors_of(reg);

    /* A module that does not answer reads as all ones. */
    if (bytes_get(reg, 0x0c, 4) == UINT32_MAX)
        return module;
    module.cable_type = cable_type_of(reg);
    if (module.cable_type == CABLE_UNPLUGGED)
        return module;
    take_identity(reg, &module);
    if (module.cable_type == CABLE_PASSIVE_COPPER)
        return module;
    /* A module that is still starting reads as zeros, and no module that answers has no supply. */
    if (monitors & HAS_VOLTAGE && !bytes_get(reg, TEMPERATURE, 4))
        return module;
    if (monitors & HAS_TEMPERATURE) {
        module.temperature_celsius = signed_at(reg, TEMPERATURE) / 256;
        module.temperature_limits.high = signed_at(reg, TEMPERATURE_ALARMS) / 256;
        module.temperature_limits.low = signed_at(reg, TEMPERATURE_ALARMS + 2) / 256;
    }
    if (monitors & HAS_VOLTAGE) {
        module.voltage = unsigned_at(reg, VOLTAGE) / 10000;
        module.voltage_limits.high = unsigned_at(reg, VOLTAGE_ALARMS) / 10000;
        module.voltage_limits.low = unsigned_at(reg, VOLTAGE_ALARMS + 2) / 10000;
    }
    if (module.cable_type != CABLE_ACTIVE_COPPER)
        take_light(reg, monitors, lanes, map, &module);
    return module;
}

const char *decode_cage(const uint8_t *reg)
{
    unsigned cage = register_bits(reg, 0x00, 9, 0), connector = register_bits(reg, 0x04, 11, 8);
    /* The parts of a split connector count from 0 in the register, and from 1 on the switch. */
    unsigned split = register_bits(reg, 0x04, 19, 16) ? register_bits(reg, 0x04, 3, 0) + 1 : 0;
    char text[24], in_cage[8] = "", in_connector[8] = "";

    if (connector)
        FORMAT(in_cage, "/%u", connector);
    if (split)
        FORMAT(in_connector, "/%u", split);
    return cage ? name_of(FORMAT(text, "%u%s%s", cage, in_cage, in_connector)) : NULL;
}

void decode_temperature(const uint8_t *reg, struct switch_vitals_row *row)
{
    float now = signed_at(reg, 0x06) / 8, peak = signed_at(reg, 0x0a) / 8, limit = signed_at(reg, 0x0e) / 8;

    /* A running chip is never at zero degrees, so that is a sensor without a reading. */
    ROW_SET_IF(row, temperature_celsius, now != 0, now);
    ROW_SET_IF(row, peak_celsius, peak != 0, peak);
    ROW_SET_IF(row, limit_celsius, limit > 0, limit);
}

void decode_failed_fans(const uint8_t *reg, struct switch_vitals_row *row)
{
    unsigned failed = register_bits(reg, 0x00, 31, 16) | register_bits(reg, 0x04, 31, 16);

    ROW_SET(row, fans_failed, (uint32_t)__builtin_popcount(failed));
    *row->failed_fans = '\0';
    for (unsigned fan = 0; failed >> fan; fan++) {
        size_t used = strlen(row->failed_fans);
        if (failed >> fan & 1)
            format_into(row->failed_fans + used, sizeof(row->failed_fans) - used, "%s%u", used ? " " : "", fan);
    }
}

/* This layout is the guess of the ibswinfo script. */
void decode_supplies(const uint8_t *reg, struct switch_vitals_row *row)
{
    enum { SUPPLY_BYTES = 0x50, SUPPLIES = 2, PRESENT = 5, DC_GOOD = 1, MAX_WATTS = 20000 };
    uint32_t present = 0, failed = 0, watts = 0;

    for (size_t at = 0; at < (size_t)SUPPLIES * SUPPLY_BYTES; at += SUPPLY_BYTES) {
        if (register_bits(reg, at, 31, 28) != PRESENT)
            continue;
        present++;
        failed += register_bits(reg, at, 7, 4) != DC_GOOD;
        watts += register_bits(reg, at + 0x08, 30, 0);
    }
    ROW_SET_IF(row, supplies, present, present);
    ROW_SET_IF(row, supplies_failed, present, failed);
    ROW_SET_IF(row, power_watts, watts && watts < MAX_WATTS, watts);
}

void decode_chassis(const uint8_t *reg, struct switch_vitals_row *row)
{
    TAKE_TEXT(row->serial, reg, 0x00, 24);
    TAKE_TEXT(row->part, reg, 0x20, 20);
}
