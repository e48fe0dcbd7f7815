#include "backend/host/module_eeprom.h"

#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define LANE_MONITORS (MONITOR_RX_POWER | MONITOR_TX_POWER | MONITOR_BIAS)
#define ALL_MONITORS (MONITOR_TEMPERATURE | MONITOR_VOLTAGE | LANE_MONITORS)
/* No link works with this little light, so on a link that is up such a lane is unused, or has no monitor. */
#define DARK_DBM (-30.0F)
enum { CONNECTOR_NOT_SEPARABLE = 0x23, FIRST_COPPER_TECHNOLOGY = 0x0a, CMIS_LANE_PAGE = 0x11 };

/* Each buffer holds 256 bytes, so that the offsets below are those of the specifications. */
struct page {
    uint8_t at[MODULE_PAGE];
};

struct byte_span {
    uint8_t address, page, first, last;
};

/* Where each quantity lies in its page. */
struct monitor_offsets {
    uint8_t temperature, voltage, rx_power, tx_power, bias;
};

static const struct memory_map {
    uint8_t vendor, part, serial, revision, revision_length;
    struct byte_span limits_span, monitors_span, lanes_span; /* the last only if lanes have a page of their own */
    struct monitor_offsets limits, monitors;
} maps[] = {
    [LAYOUT_SFF_8472] = { .vendor = 20, .part = 40, .serial = 68, .revision = 56, .revision_length = 4,
                          .limits_span = { I2C_SFP_DIAGNOSTICS, .first = 0, .last = 39 },
                          .monitors_span = { I2C_SFP_DIAGNOSTICS, .first = 96, .last = 105 },
                          .limits = { .temperature = 0, .voltage = 8, .bias = 16, .tx_power = 24, .rx_power = 32 },
                          .monitors = { .temperature = 96, .voltage = 98, .bias = 100, .tx_power = 102,
                                        .rx_power = 104, }, },
    [LAYOUT_SFF_8636] = { .vendor = 148, .part = 168, .serial = 196, .revision = 184, .revision_length = 2,
                          .limits_span = { I2C_MODULE, .page = 3, .first = 128, .last = 199 },
                          .monitors_span = { I2C_MODULE, .first = 22, .last = 57 },
                          .limits = { .temperature = 128, .voltage = 144, .rx_power = 176, .bias = 184,
                                      .tx_power = 192, },
                          .monitors = { .temperature = 22, .voltage = 26, .rx_power = 34, .bias = 42,
                                        .tx_power = 50, }, },
    [LAYOUT_CMIS] = { .vendor = 129, .part = 148, .serial = 166, .revision = 164, .revision_length = 2,
                      .limits_span = { I2C_MODULE, .page = 2, .first = 128, .last = 199 },
                      .monitors_span = { I2C_MODULE, .first = 14, .last = 17 },
                      .lanes_span = { I2C_MODULE, .page = CMIS_LANE_PAGE, .first = 154, .last = 201 },
                      .limits = { .temperature = 128, .voltage = 136, .tx_power = 176, .bias = 184, .rx_power = 192 },
                      .monitors = { .temperature = 14, .voltage = 16, .tx_power = 154, .bias = 170,
                                    .rx_power = 186, }, },
};

static int fetch(const struct module_reader *reader, struct byte_span span, struct page *into)
{
    struct module_range range = { .address = span.address,
                                  .page = span.page,
                                  .offset = span.first,
                                  .length = (uint8_t)(span.last - span.first + 1) };
    return reader->read(reader->context, range, into->at + span.first);
}

static int fetch_bytes(const struct module_reader *reader, uint8_t page, uint8_t first, uint8_t last, struct page *into)
{
    return fetch(reader, (struct byte_span){ I2C_MODULE, .page = page, .first = first, .last = last }, into);
}

static unsigned word_at(const struct page *page, unsigned offset)
{
    return (unsigned)page->at[offset] << 8 | page->at[offset + 1];
}

/* The text is ASCII, padded with spaces. Memory that was never written holds zeros or ones. */
static void copy_text(char *out, const struct page *page, unsigned offset, unsigned length)
{
    char text[17] = "";

    for (unsigned i = 0; i < length && page->at[offset + i] && page->at[offset + i] != 0xff; i++)
        text[i] = (char)(page->at[offset + i] >= ' ' && page->at[offset + i] <= '~' ? page->at[offset + i] : '?');
    format_into(out, length + 1, "%s", text_trim(text));
}

static float celsius_at(const struct page *page, unsigned offset)
{
    return (float)(int16_t)word_at(page, offset) / 256;
}

static float volts_at(const struct page *page, unsigned offset)
{
    return (float)word_at(page, offset) / 10000;
}

static float dbm_at(const struct page *page, unsigned offset)
{
    return dbm_from_milliwatts(word_at(page, offset) / 10000.0);
}

static float milliamperes_at(const struct page *page, unsigned offset, const struct module_identity *identity)
{
    return (float)(word_at(page, offset) << identity->bias_shift) / 500;
}

/* Each limit is four words: the high alarm, the low alarm, and two warnings. */
static void decode_limits(struct module_identity *identity, const struct page *page)
{
    const struct monitor_offsets *at = &maps[identity->layout].limits;
    struct module_reading *module = &identity->fixed;

    if (identity->monitors & MONITOR_TEMPERATURE)
        module->temperature_limits = (struct alarm_limits){ .high = celsius_at(page, at->temperature),
                                                            .low = celsius_at(page, at->temperature + 2) };
    if (identity->monitors & MONITOR_VOLTAGE)
        module->voltage_limits =
            (struct alarm_limits){ .high = volts_at(page, at->voltage), .low = volts_at(page, at->voltage + 2) };
    if (identity->monitors & MONITOR_RX_POWER)
        module->rx_limits =
            (struct alarm_limits){ .high = dbm_at(page, at->rx_power), .low = dbm_at(page, at->rx_power + 2) };
    if (identity->monitors & MONITOR_TX_POWER)
        module->tx_limits =
            (struct alarm_limits){ .high = dbm_at(page, at->tx_power), .low = dbm_at(page, at->tx_power + 2) };
    if (identity->monitors & MONITOR_BIAS)
        module->bias_limits = (struct alarm_limits){ .high = milliamperes_at(page, at->bias, identity),
                                                     .low = milliamperes_at(page, at->bias + 2, identity) };
}

/* SFF-8636 and CMIS number their technologies alike. CMIS has tunable lasers at 0x10 and 0x11. */
static enum cable_type cable_type_of(uint8_t technology, uint8_t connector)
{
    if (technology == FIRST_COPPER_TECHNOLOGY || technology == FIRST_COPPER_TECHNOLOGY + 1)
        return CABLE_PASSIVE_COPPER;
    if (technology >= FIRST_COPPER_TECHNOLOGY && technology != 0x10 && technology != 0x11)
        return CABLE_ACTIVE_COPPER;
    return connector == CONNECTOR_NOT_SEPARABLE ? CABLE_ACTIVE_OPTICAL : CABLE_TRANSCEIVER;
}

static bool is_optical(const struct module_reading *module)
{
    return module->cable_type == CABLE_ACTIVE_OPTICAL || module->cable_type == CABLE_TRANSCEIVER;
}

/* A transceiver gives its reach here, which is not the length of the fibre. */
static void set_length(struct module_reading *module, float meters)
{
    if (module->cable_type != CABLE_TRANSCEIVER && meters > 0)
        module->length_meters = meters;
}

static int identify_sfp(const struct module_reader *reader, struct module_identity *identity, struct page *base)
{
    enum { PASSIVE = 1 << 2, ACTIVE = 1 << 3, COPPER_PIGTAIL = 0x21, RJ45 = 0x22 };
    enum { NEEDS_ADDRESS_CHANGE = 1 << 2, CALIBRATED_BY_HOST = 1 << 4, HAS_DIAGNOSTICS = 1 << 6 };
    struct module_reading *module = &identity->fixed;
    int error = fetch_bytes(reader, 0, 2, 92, base);

    if (error)
        return error;
    module->cable_type = base->at[8] & PASSIVE                                  ? CABLE_PASSIVE_COPPER
                         : base->at[2] == COPPER_PIGTAIL || base->at[2] == RJ45 ? CABLE_ACTIVE_COPPER
                         : base->at[8] & ACTIVE                                 ? CABLE_ACTIVE_OPTICAL
                                                                                : CABLE_TRANSCEIVER;
    if (base->at[8] & (PASSIVE | ACTIVE))
        set_length(module, base->at[18]);
    if (module->cable_type == CABLE_TRANSCEIVER)
        module->wavelength_nm = (uint16_t)word_at(base, 60);
    if ((base->at[92] & (NEEDS_ADDRESS_CHANGE | CALIBRATED_BY_HOST | HAS_DIAGNOSTICS)) == HAS_DIAGNOSTICS)
        identity->monitors = ALL_MONITORS;
    identity->lanes = 1;
    return 0;
}

static int identify_qsfp(const struct module_reader *reader, struct module_identity *identity, struct page *base)
{
    enum { MEASURES_TX_POWER = 1 << 2 };
    struct module_reading *module = &identity->fixed;
    int error = fetch_bytes(reader, 0, 128, 223, base);

    if (error)
        return error;
    module->cable_type = cable_type_of(base->at[147] >> 4, base->at[130]);
    set_length(module, base->at[146]);
    if (is_optical(module))
        module->wavelength_nm = (uint16_t)((word_at(base, 186) + 10) / 20);
    identity->monitors = ALL_MONITORS & ~(base->at[220] & MEASURES_TX_POWER ? 0 : MONITOR_TX_POWER);
    identity->lanes = 0x0f;
    return 0;
}

static bool has_only_page_0(const struct module_identity *identity, const struct page *base)
{
    return identity->layout != LAYOUT_SFF_8472 && base->at[2] & (identity->layout == LAYOUT_CMIS ? 1 << 7 : 1 << 2);
}

static int identify_cmis(const struct module_reader *reader, struct module_identity *identity, struct page *base)
{
    static const float meters[] = { 0.1F, 1, 10, 100 };
    struct module_reading *module = &identity->fixed;
    struct page advertised = { 0 };
    int error = fetch_bytes(reader, 0, 128, 212, base);

    if (error)
        return error;
    module->cable_type = cable_type_of(base->at[212], base->at[203]);
    set_length(module, (float)(base->at[202] & 0x3f) * meters[base->at[202] >> 6]);
    if (has_only_page_0(identity, base))
        return 0;
    if (!fetch_bytes(reader, 0, 39, 40, base) && word_at(base, 39))
        FORMAT(module->firmware, "%u.%u", base->at[39], base->at[40]);
    /* Drivers that offer only page 0 still give the temperature and voltage. */
    identity->monitors = MONITOR_TEMPERATURE | MONITOR_VOLTAGE;
    if (fetch_bytes(reader, 1, 138, 160, &advertised))
        return 0;
    if (is_optical(module))
        module->wavelength_nm = (uint16_t)((word_at(&advertised, 138) + 10) / 20);
    identity->monitors = (advertised.at[159] & 1 ? MONITOR_TEMPERATURE : 0) |
                         (advertised.at[159] & 2 ? MONITOR_VOLTAGE : 0) | (advertised.at[160] & 1 ? MONITOR_BIAS : 0) |
                         (advertised.at[160] & 2 ? MONITOR_TX_POWER : 0) |
                         (advertised.at[160] & 4 ? MONITOR_RX_POWER : 0);
    identity->bias_shift = advertised.at[160] >> 3 & 3;
    if (identity->bias_shift == 3)
        identity->monitors &= ~MONITOR_BIAS;
    identity->lanes = (uint8_t)~base->at[210];
    return 0;
}

static const char *form_factor_of(uint8_t identifier)
{
    static const char *const names[] = {
        [0x03] = "SFP",  [0x0c] = "QSFP", [0x0d] = "QSFP+", [0x11] = "QSFP28", [0x18] = "QSFP-DD",
        [0x19] = "OSFP", [0x1b] = "DSFP", [0x1e] = "QSFP",  [0x1f] = "SFP-DD", [0x20] = "SFP"
    };
    return identifier < ARRAY_LEN(names) ? name_of(names[identifier]) : NULL;
}

int module_read_identity(const struct module_reader *reader, struct module_identity *identity)
{
    struct module_reading *module = &identity->fixed;
    struct page base = { 0 }, limits = { 0 };

    *identity = (struct module_identity){ .fixed = module_reading_unknown() };
    int error = fetch_bytes(reader, 0, 0, 2, &base);
    if (error)
        return error;
    identity->layout = module_layout_of(base.at[0]);
    error = identity->layout == LAYOUT_SFF_8472   ? identify_sfp(reader, identity, &base)
            : identity->layout == LAYOUT_SFF_8636 ? identify_qsfp(reader, identity, &base)
            : identity->layout == LAYOUT_CMIS     ? identify_cmis(reader, identity, &base)
                                                  : -ENOMEDIUM;
    if (error) {
        identity->layout = LAYOUT_UNKNOWN;
        return error;
    }
    const struct memory_map *map = &maps[identity->layout];
    module->form_factor = form_factor_of(base.at[0]);
    copy_text(module->vendor, &base, map->vendor, sizeof(module->vendor) - 1);
    copy_text(module->part, &base, map->part, sizeof(module->part) - 1);
    copy_text(module->serial, &base, map->serial, sizeof(module->serial) - 1);
    copy_text(module->revision, &base, map->revision, map->revision_length);
    if (!is_optical(module))
        identity->monitors &= module->cable_type == CABLE_PASSIVE_COPPER ? 0 : ~LANE_MONITORS;
    if (identity->monitors && !has_only_page_0(identity, &base) && !fetch(reader, map->limits_span, &limits))
        decode_limits(identity, &limits);
    return 0;
}

static void decode_lanes(const struct module_identity *identity, const struct page *page, bool link_is_up,
                         struct module_reading *module)
{
    const struct monitor_offsets *at = &maps[identity->layout].monitors;
    unsigned monitors = identity->monitors;

    for (unsigned lane = 0; lane < PHY_MAX_LANES; lane++) {
        if (!(identity->lanes >> lane & 1))
            continue;
        struct lane_optics optics = {
            .rx_power_dbm = monitors & MONITOR_RX_POWER ? dbm_at(page, at->rx_power + 2 * lane) : NAN,
            .tx_power_dbm = monitors & MONITOR_TX_POWER ? dbm_at(page, at->tx_power + 2 * lane) : NAN,
            .bias_ma = monitors & MONITOR_BIAS ? milliamperes_at(page, at->bias + 2 * lane, identity) : NAN,
        };
        bool receives = optics.rx_power_dbm > DARK_DBM, sends = optics.tx_power_dbm > DARK_DBM;
        /* A module with one laser fills the other lanes with zeros, even while the link is down. */
        if (link_is_up ? optics.rx_power_dbm <= DARK_DBM : lane > 0 && !receives && !sends && !(optics.bias_ma > 0))
            continue;
        if (link_is_up && !sends)
            optics.tx_power_dbm = NAN;
        if (link_is_up && !(optics.bias_ma > 0))
            optics.bias_ma = NAN;
        module->lanes[lane] = optics;
    }
}

int module_read_monitors(const struct module_reader *reader, const struct module_identity *identity, bool link_is_up,
                         struct module_reading *module)
{
    const struct memory_map *map = &maps[identity->layout];
    struct page page = { 0 };

    *module = identity->fixed;
    if (!identity->monitors)
        return 0;
    int error = fetch(reader, map->monitors_span, &page);
    if (!error && map->lanes_span.last && identity->monitors & LANE_MONITORS)
        error = fetch(reader, map->lanes_span, &page);
    if (error)
        return error;
    /* A module that is still starting, or has no monitors, reads as zeros or ones. */
    unsigned temperature = word_at(&page, map->monitors.temperature), voltage = word_at(&page, map->monitors.voltage);
    if (voltage == UINT16_MAX || (!temperature && !voltage))
        return 0;
    if (identity->monitors & MONITOR_TEMPERATURE && temperature)
        module->temperature_celsius = celsius_at(&page, map->monitors.temperature);
    if (identity->monitors & MONITOR_VOLTAGE && voltage)
        module->voltage = volts_at(&page, map->monitors.voltage);
    decode_lanes(identity, &page, link_is_up, module);
    return 0;
}
